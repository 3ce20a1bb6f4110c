from snakemake.utils import min_version

min_version("9.20")


include: "workflow/rules/common.smk"
include: "workflow/rules/simulate.smk"
include: "workflow/rules/publish.smk"


rule all:
    """The whole study. It fails, with everything written, if a verdict says that it must."""
    default_target: True
    input:
        judged=plan.judge.stamp,
        report=plan.report.stamp,
    log:
        WORK / "all.log",
    localrule: True
    params:
        out=plan.folders.out,
    shell:
        "{STUDY} conclude -- {input.judged:q} {params.out:q} 2>&1 | tee -- {log:q}"


rule tables:
    """The verdicts and other tables, with no figures."""
    input:
        plan.judge.stamp,


onstart:
    claim_folder()


onsuccess:
    tidy_up()


onerror:
    tidy_up()
