# Needs every group in its store. Makes sorted parts, manifests and cards, and then the release.


checkpoint plan_parts:
    """Find doubled and mentioned ids, and share the sorting out among tasks and waves."""
    input:
        lambda wildcards: schedule().all_groups(),
    output:
        work.marker("plan_parts"),
    log:
        work.log("plan_parts"),
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=800,
    params:
        build=encoded_build,
    script:
        "../scripts/plan_parts.py"


rule fetch:
    """Make a wave's group files readable, downloading those that are not local, once the wave before has left."""
    input:
        lambda wildcards: schedule().before_fetch(int(wildcards.wave)),
        lambda wildcards: schedule().all_groups(),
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
    """Sort some id ranges into parts."""
    input:
        lambda wildcards: schedule().before_sort(int(wildcards.task)),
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
    """Account for a wave's rows, store and verify its parts, and remove its group files."""
    input:
        lambda wildcards: schedule().before_publish(int(wildcards.wave)),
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
        lambda wildcards: schedule().before_promote(),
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
