from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"
include: "workflow/rules/simulate.smk"
include: "workflow/rules/publish.smk"


rule all:
    """The whole study. It always runs, so that every run ends with the conclusion."""
    default_target: True
    input:
        MEASUREMENTS,
        [[*step.files, step.benchmark] for step in plan.steps.values()],
    log:
        WORK / "steps/all.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        "true"


rule tables:
    """The verdicts and other tables, with no figures."""
    input:
        MEASUREMENTS,
        JUDGE.files,
        JUDGE.benchmark,


onstart:
    start()


onsuccess:
    with plain_errors():
        run.succeed()


onerror:
    with plain_errors():
        run.fail()
