"""Write a store: the root group, then each shard followed by its record, then the arrays' metadata and completion."""

import threading

from ...errors import WorldgenError
from ...threads import run_all, thread_count
from ..manifest import Manifest
from ..options import ReadRows, WriteOptions
from ..paths import cause_of
from .assets import write_assets
from .claim import claim
from .cluster import Cluster
from .folders import Folder
from .job import Job

_WAITING_THREADS = 16  # Beyond one for each core, for a bucket: so many may be waiting for requests.


def write_store(folder: Folder, manifest: Manifest, read: ReadRows, options: WriteOptions) -> None:
    cluster = None if options.client is None else Cluster(options.client, manifest, read)

    def trial() -> None:
        read(manifest.row_numbers(0))
        if cluster:
            cluster.check(folder)

    advice = ""
    try:
        with claim(folder, manifest, options, trial) as job:
            if job.resumed:
                job.check_same_rows(read)
            write_assets(job.folder, job.manifest, options.assets, job.check)
            advice = "; the finished shards are kept, and --resume (resume=True) goes on from them"
            if cluster:
                cluster.run(job, options)
            else:
                _run_on_threads(job, read, options)
            job.finish()
    except OSError as error:
        raise WorldgenError(f"cannot write {folder}: {cause_of(error)}{advice}") from error


def _run_on_threads(job: Job, read: ReadRows, options: WriteOptions) -> None:
    reporting = threading.Lock()

    def work(shard: int) -> None:
        rows, kept = job.do(shard, read)
        with reporting:
            options.progress(rows)
            options.kept(kept)

    threads = options.threads or thread_count(None) + _WAITING_THREADS * job.folder.remote
    run_all(work, range(job.manifest.shards), min(threads, job.manifest.shards))
