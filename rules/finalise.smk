# From groups to the release. Paths are in work/{release}/.
#
# Reads   ids/{group}/
#         {repo}/_groups/                     in the destination or in kept/, which publish deletes
#         the base's parts, in an update; those on the Hub are copied to base/, which publish deletes
# Writes  tasks/                              the ranges that each task sorts, and which copy of each id wins
#         mentions/{set}.ids                  the ids that the set's published statements mention
#         parts/{task}/                       sorted parts, which publish deletes
#         {repo}/{key}/part-*.parquet, {repo}/manifest.json and {repo}/README.md     in the destination


checkpoint plan_parts:
    """Choose the winning copy of each id, and share the sorting out among tasks and waves."""
    input:
        scheduled(Schedule.before_plan_parts),
    output:
        work.marker("plan_parts"),
    log:
        work.log("plan_parts"),
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        build=encoded_build,
    script:
        "../scripts/plan_parts.py"


rule fetch:
    """Download a wave's group files and base parts if they are not local, once the wave before it is published."""
    input:
        scheduled(Schedule.before_fetch),
    output:
        work.marker("fetch", "{wave}"),
    log:
        work.log("fetch", "{wave}"),
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=400,
    params:
        build=encoded_build,
    script:
        "../scripts/fetch.py"


rule sort:
    """Sort some ranges of rows into parts, merging in those of the base."""
    input:
        scheduled(Schedule.before_sort),
    output:
        work.marker("sort", "{task}"),
    log:
        work.log("sort", "{task}"),
    priority: lambda wildcards: -int(wildcards.task)
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1200,
    params:
        build=encoded_build,
    script:
        "../scripts/sort.py"


rule publish:
    """Check that a wave's rows add up, store and verify its parts, keep its mentions, and remove its group files."""
    input:
        scheduled(Schedule.before_publish),
    output:
        work.marker("publish", "{wave}"),
    log:
        work.log("publish", "{wave}"),
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
    params:
        build=encoded_build,
    script:
        "../scripts/publish.py"


rule promote:
    """Add the manifests and cards, and make the build the release."""
    input:
        scheduled(Schedule.before_promote),
    output:
        work.marker("promote"),
    log:
        work.log("promote"),
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=300,
    params:
        build=encoded_build,
    script:
        "../scripts/promote.py"
