# From the source to each chunk's tables. Paths are in work/{release}/.
#
# Reads   the source
# Writes  records/plan_chunks.json            the plan
#         pulled/{chunk}                      the bytes of a remote chunk, until it is converted
#         processed/{chunk}/                  a Parquet file for each dataset, which partition moves to
#         partitioned/{chunk}/                and gives an audit sidecar
#         quarantine/chunk-{chunk}.*          bad lines, if they are allowed


rule plan_chunks:
    """Check the source and the destination, and store the plan: the settings, and how the source is cut."""
    input:
        scheduled(Schedule.before_plan_chunks),
    output:
        work.marker("plan_chunks"),
    log:
        work.log("plan_chunks"),
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
    params:
        build=encoded_build,
    script:
        "../scripts/plan_chunks.py"


rule pull:
    """Fetch a remote chunk's bytes, a bounded distance ahead of processing. It waits on the network, not on a core."""
    input:
        scheduled(Schedule.before_pull),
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
        scheduled(Schedule.before_process),
    output:
        work.marker("process", "{chunk}"),
    log:
        work.log("process", "{chunk}"),
    priority: lambda wildcards: -int(wildcards.chunk)
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda wildcards: build.plan.source.memory_mb(int(wildcards.chunk)),
    params:
        build=encoded_build,
    script:
        "../scripts/process.py"


rule partition:
    """Check a chunk's files, put them in place, and record each key's rows and bytes."""
    input:
        scheduled(Schedule.before_partition),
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
