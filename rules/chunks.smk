# Needs the source. Makes each chunk's tables, with their audit sidecars and sizes.


rule plan_chunks:
    """Pin the source and the settings, and cut the source into chunks by byte range."""
    output:
        work.marker("plan_chunks"),
    log:
        work.log("plan_chunks"),
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=300,
    params:
        build=encoded_build,
    script:
        "../scripts/plan_chunks.py"


rule pull:
    """Fetch a remote chunk's bytes, a bounded distance ahead of processing. It waits on the network, not on a core."""
    input:
        lambda wildcards: schedule().before_pull(int(wildcards.chunk)),
    output:
        work.marker("pull", "{chunk}"),
    log:
        work.log("pull", "{chunk}"),
    priority: lambda wildcards: -int(wildcards.chunk)
    localrule: True
    conda:
        ENVIRONMENT
    threads: 0
    resources:
        mem_mb=150,
        connections=1,
    params:
        build=encoded_build,
    script:
        "../scripts/pull.py"


rule process:
    """Convert a chunk's lines into a file for each table."""
    input:
        lambda wildcards: schedule().before_process(int(wildcards.chunk)),
    output:
        work.marker("process", "{chunk}"),
    log:
        work.log("process", "{chunk}"),
    priority: lambda wildcards: -int(wildcards.chunk)
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1200 if build.plan.chunk_bytes else 2000,  # the Parquet copy has huge pages
    params:
        build=encoded_build,
    script:
        "../scripts/process.py"


rule partition:
    """Check a chunk's files, put them in place, and record each key's rows and bytes."""
    input:
        pending(work.marker("process", "{chunk}")),
    output:
        work.marker("partition", "{chunk}"),
    log:
        work.log("partition", "{chunk}"),
    priority: 1
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=100,
    params:
        build=encoded_build,
    script:
        "../scripts/partition.py"
