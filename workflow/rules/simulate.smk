rule simulate:
    """One shard of a scenario's replicates."""
    output:
        WORK / "shards/{scenario}/{key}/{first}+{size}.npz",
    log:
        WORK / "shards/{scenario}/{key}/{first}+{size}.log",
    benchmark:
        WORK / "shards/{scenario}/{key}/{first}+{size}.tsv"
    # A config cuts its costly scenarios into more shards. They go first, and short jobs fill the end.
    priority: lambda wildcards: len(plan.scenarios[wildcards.scenario].shards)
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        local_cpus=local_cpus,
        mem_mb=1000,
        runtime=60,
    shell:
        command("simulate {wildcards.scenario:q} {wildcards.first} {wildcards.size}")


rule measure:
    """One scenario's claims and controls, measured on its shards."""
    input:
        lambda wildcards: [shard.path for shard in plan.scenarios[wildcards.scenario].shards],
    output:
        WORK / "measures/{scenario}/{key}.json",
    log:
        WORK / "measures/{scenario}/{key}.log",
    benchmark:
        WORK / "measures/{scenario}/{key}.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        local_cpus=local_cpus,
        mem_mb=measuring_memory,
        runtime=120,
    shell:
        command("measure {wildcards.scenario:q}")
