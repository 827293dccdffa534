# Needs partitioned chunks. Makes groups of them, verified in their store, while later chunks run.


checkpoint plan_group:
    """Cut the next group if the measured sizes reach the threshold, and admit more chunks."""
    input:
        lambda wildcards: schedule().before_round(int(wildcards.round)),
    output:
        work.marker("plan_group", "{round}"),
    log:
        work.log("plan_group", "{round}"),
    priority: 2
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=100,
    params:
        build=encoded_build,
    script:
        "../scripts/plan_group.py"


rule merge:
    """Join a group's chunks into one file for each table and key."""
    input:
        lambda wildcards: schedule().before_merge(int(wildcards.group)),
    output:
        work.marker("merge", "{group}"),
    log:
        work.log("merge", "{group}"),
    priority: 2
    conda:
        ENVIRONMENT
    threads: lambda wildcards: schedule().merge_threads(int(wildcards.group)) if ON_ONE_MACHINE else 1
    resources:
        mem_mb=lambda wildcards, threads: 400 + 400 * threads,
    params:
        build=encoded_build,
    script:
        "../scripts/merge.py"


rule upload:
    """Send a group to its store, once the one before has left."""
    input:
        lambda wildcards: schedule().before_upload(int(wildcards.group)),
    output:
        work.marker("upload", "{group}"),
    log:
        work.log("upload", "{group}"),
    priority: 2
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
    params:
        build=encoded_build,
    script:
        "../scripts/upload.py"


rule verify:
    """Compare size and hash of each stored file, and send again what differs."""
    input:
        pending(work.marker("upload", "{group}")),
    output:
        work.marker("verify", "{group}"),
    log:
        work.log("verify", "{group}"),
    priority: 2
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=300,
    params:
        build=encoded_build,
    script:
        "../scripts/verify.py"


rule cleanup:
    """Remove a verified group from the work folder."""
    input:
        pending(work.marker("verify", "{group}")),
    output:
        work.marker("cleanup", "{group}"),
    log:
        work.log("cleanup", "{group}"),
    priority: 2
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=100,
    params:
        build=encoded_build,
    script:
        "../scripts/cleanup.py"
