# The pages that `snakemake --report` shows. Paths are in work/{release}/.
#
# Reads   markers/, records/ and quarantine/
# Writes  report/{page}.html


rule report:
    """Sum up the build from its records and manifests."""
    input:
        scheduled(Schedule.before_report),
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
