# Needs the published release. Makes the pages that `snakemake --report` shows.


rule report:
    """Sum up the build from its records and manifests."""
    input:
        pending(work.marker("promote")),
    output:
        work.marker("report"),
        report(work.report("tables"), caption="captions/tables.rst", category="Release"),
        report(work.report("quarantine"), caption="captions/quarantine.rst", category="Release"),
        report(work.report("groups"), caption="captions/groups.rst", category="Build"),
        report(work.report("jobs"), caption="captions/jobs.rst", category="Build"),
    log:
        work.log("report"),
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=400,
    params:
        build=encoded_build,
    script:
        "../scripts/report.py"
