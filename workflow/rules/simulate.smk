rule warm_up:
    """Compile a sampler once, or each job that starts cold would do it again."""
    output:
        WORK / "warm/{module}/{key}/done",
    log:
        WORK / "warm/{module}/{key}/done.log",
    priority: 2
    threads: 1
    resources:
        mem_mb=1000,
        runtime=15,
    shell:
        "{STUDY} warm-up -- {wildcards.module:q} {output:q} 2>&1 | tee -- {log:q}"


rule simulate:
    """One shard of a scenario's replicates."""
    input:
        lambda wildcards: ancient(str(plan.warm_stamp(wildcards.scenario))),
    output:
        WORK / "shards/{scenario}/{key}/{first}+{replicates}.npz",
    log:
        WORK / "shards/{scenario}/{key}/{first}+{replicates}.log",
    threads: 1
    resources:
        mem_mb=1000,
        runtime=60,
    params:
        order=lambda wildcards: plan.sampling_order(wildcards.scenario),
    shell:
        "{STUDY} simulate -- {wildcards.scenario:q} {wildcards.first} {wildcards.replicates} {output:q}"
        " <<< {params.order:q} 2>&1 | tee -- {log:q}"
