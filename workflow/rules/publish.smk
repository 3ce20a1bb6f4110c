# Each output here is a stamp that stands for files in results/ or figures/: see study/ledger.py.


rule judge:
    """Verdicts, and the small tables that the figures are drawn from."""
    input:
        [shard.path for shards in plan.shards.values() for shard in shards],
    output:
        plan.judge.stamp,
    log:
        plan.judge.stamp.with_suffix(".log"),
    threads: 1
    resources:
        mem_mb=1000,
        runtime=120,
    params:
        config=config_json,
    shell:
        "{STUDY} step -- judge {output:q} <<< {params.config:q} 2>&1 | tee -- {log:q}"


rule fit:
    """Fit a data file that the config names."""
    output:
        WORK / "steps/fits/{name}/{key}/done",
    log:
        WORK / "steps/fits/{name}/{key}/done.log",
    priority: 1
    threads: 1
    resources:
        mem_mb=1000,
        runtime=60,
    params:
        config=config_json,
    shell:
        "{STUDY} step -- fit/{wildcards.name:q} {output:q} <<< {params.config:q} 2>&1 | tee -- {log:q}"


rule manifest:
    """Record the config, the seed, the package versions and a hash of the source."""
    input:
        plan.judge.stamp,
    output:
        plan.manifest.stamp,
    log:
        plan.manifest.stamp.with_suffix(".log"),
    localrule: True
    threads: 1
    resources:
        mem_mb=1000,
        runtime=5,
    params:
        config=config_json,
    shell:
        "{STUDY} step -- manifest {output:q} <<< {params.config:q} 2>&1 | tee -- {log:q}"


rule draw:
    """Figures, from the tables alone."""
    input:
        plan.judge.stamp,
    output:
        plan.draw.stamp,
    log:
        plan.draw.stamp.with_suffix(".log"),
    threads: 1
    resources:
        mem_mb=1000,
        runtime=30,
    params:
        config=config_json,
    shell:
        "{STUDY} step -- draw {output:q} <<< {params.config:q} 2>&1 | tee -- {log:q}"


rule write_report:
    """One self-contained page; for the committed study, the README's verdict table too."""
    input:
        plan.draw.stamp,
        plan.manifest.stamp,
        [fit.stamp for fit in plan.fits.values()],
    output:
        plan.report.stamp,
    log:
        plan.report.stamp.with_suffix(".log"),
    threads: 1
    resources:
        mem_mb=1000,
        runtime=15,
    params:
        config=config_json,
    shell:
        "{STUDY} step -- report {output:q} <<< {params.config:q} 2>&1 | tee -- {log:q}"


rule redraw:
    """Figures and report from results/ as it stands. Simulates nothing, in a fresh clone too."""
    log:
        WORK / "redraw.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=1000,
        runtime=30,
    params:
        config=config_json,
    shell:
        "{STUDY} redraw <<< {params.config:q} 2>&1 | tee -- {log:q}"
