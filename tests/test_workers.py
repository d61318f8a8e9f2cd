"""Other processes and a real Dask cluster give the bytes that one process gives."""

import logging
import os
import resource
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from functools import partial

import psutil
import pytest
from archives import link_in_parts_from, link_to_file, shrink_blocks
from helpers import COMMAND, as_lines, interleaved, run, unlabelled, write_jsonl
from servers import LOOPBACK, PATIENCE, free_port, started

import replygraph
from replygraph import ReplyGraphError
from replygraph.archive import cluster
from replygraph.archive.resume import ResumeDirectory
from replygraph.archive.workers import ProcessPool
from replygraph.models.base import ModelSource
from replygraph.models.registry import model_at


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Two files, with one long channel and many tiny ones."""
    folder = tmp_path_factory.mktemp("archive")
    write_jsonl(folder / "long.jsonl", unlabelled(interleaved(1500)))
    tiny = [m for seed in range(80) for m in unlabelled(interleaved(5, seed, f"c{seed}"))]
    write_jsonl(folder / "tiny.jsonl", tiny)
    return folder


@pytest.fixture(scope="module")
def link(archive, fast, tmp_path_factory):
    def link(**workers):
        out = tmp_path_factory.mktemp("out") / "out.jsonl"
        written = link_to_file(archive, out, model=fast, **workers)
        assert os.listdir(out.parent) == ["out.jsonl"]
        return written

    with pytest.MonkeyPatch.context() as patch:
        link_in_parts_from(patch, 100)
        shrink_blocks(patch, 100)
        yield link


@pytest.fixture(scope="module")
def expected(link):
    return link(jobs=1)


def after_the_second_block(monkeypatch, action):
    keep_links = ResumeDirectory.keep_links

    def keep_and_act(resume, number, links):
        keep_links(resume, number, links)
        if number == 1:
            action()

    monkeypatch.setattr(ResumeDirectory, "keep_links", keep_and_act)


def own_workers():
    children = psutil.Process().children()
    return [child for child in children if "replygraph.archive.workers" in child.cmdline()]


def test_jobs_give_the_same_bytes_also_when_one_is_killed(link, expected, monkeypatch, caplog):
    def kill_one():
        own_workers()[0].kill()

    after_the_second_block(monkeypatch, kill_one)
    assert link(jobs=3) == expected
    assert "a worker was stopped" in caplog.text
    assert not own_workers()


def test_jobs_in_python_give_the_same_graph(archive, expected, fast, tmp_path):
    replygraph.link(archive, model=fast, jobs=2).write(tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_bytes() == expected


def test_a_workers_error_comes_back_and_a_part_that_kills_workers_ends_the_run():
    with closing(ProcessPool(1)) as workers:
        with pytest.raises(ReplyGraphError, match="on a worker: gap is not the same model"):
            list(workers.run([partial(model_at, ModelSource("gap", "other"))]))
        with pytest.raises(ReplyGraphError, match="stopped 3 times"):
            list(workers.run([partial(os._exit, 1)]))


@pytest.mark.parametrize(
    "options", [{"jobs": 0}, {"jobs": 1.5}, {"scheduler": 8786}, {"jobs": 2, "scheduler": "a"}]
)
def test_unfit_options_are_refused(options):
    with pytest.raises(ReplyGraphError, match="jobs|scheduler"):
        replygraph.link([{"text": "hi"}], model="gap", **options)


def with_version(package, version):
    """Dask's report of versions, as if one worker had this one."""
    from distributed import Client

    real = Client.get_versions

    def get_versions(client, **options):
        found = real(client, **options)
        next(iter(found["workers"].values()))["packages"][package] = version
        return found

    return get_versions


def test_a_cluster_gives_the_same_bytes_whatever_happens_to_a_worker(
    link, expected, monkeypatch, tmp_path, caplog
):
    from distributed import Client

    dask, port = [sys.executable, "-m", "dask"], free_port()
    address, local = f"tcp://{LOOPBACK}:{port}", ["--host", LOOPBACK, "--no-dashboard"]
    local += ["--dashboard-address", f"{LOOPBACK}:0"]
    with ExitStack() as stack:
        scheduler = stack.enter_context(started(*dask, "scheduler", "--port", port, *local))
        worker = [*dask, "worker", address, "--nthreads", 1, "--no-nanny", *local]
        workers = []

        def start_workers(warning, *_):
            assert "has no workers; waiting for one" in warning
            workers.extend(stack.enter_context(started(*worker, cwd=tmp_path)) for _ in range(2))

        with Client(address, timeout=PATIENCE, set_as_default=False) as client:
            with monkeypatch.context() as patch:
                patch.setattr(cluster.logger, "warning", start_workers)
                cluster.DaskPool(address).close()
            client.wait_for_workers(2, timeout=PATIENCE)

        with monkeypatch.context() as patch:  # as with no file system in common
            patch.setattr(cluster.DaskPool, "can_read", lambda *_: False)
            patch.setattr(cluster.DaskPool, "can_write", lambda *_: False)
            assert link(scheduler=address) == expected

        for key, fault in (("python", "has Python 2.7; run all"), ("replygraph", "2.7.1; install")):
            with monkeypatch.context() as patch:
                patch.setattr(Client, "get_versions", with_version(key, "2.7.1"))
                patch.setattr(Client, "run", None)  # none of our code may go there
                with pytest.raises(ReplyGraphError, match=f"the worker .*{fault}"):
                    link(scheduler=address)

        with closing(cluster.DaskPool(address)) as pool:
            assert pool.can_write(tmp_path)
            assert pool.can_read([write_jsonl(tmp_path / "seen.jsonl", [])])
        with monkeypatch.context() as patch:
            after_the_second_block(patch, workers[0].kill)
            assert link(scheduler=address) == expected
        assert workers[0].wait() == -signal.SIGKILL

        after_the_second_block(monkeypatch, scheduler.kill)
        monkeypatch.setattr(cluster, "_CONNECTING_SECONDS", 1)
        dask_log = logging.getLogger("distributed")
        monkeypatch.setattr(dask_log, "handlers", [caplog.handler])
        level = dask_log.level
        caplog.clear()
        with pytest.raises(ReplyGraphError, match="lost the scheduler.*goes on from the finished"):
            link(scheduler=address)
        assert not [record for record in caplog.records if record.name.startswith("distributed")]
        assert dask_log.level == level


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECTING_SECONDS", 0.3)
    address = f"tcp://{LOOPBACK}:{free_port()}"
    with pytest.raises(ReplyGraphError, match=f"{address}: cannot reach the scheduler: .*refused"):
        replygraph.link([{"text": "hi"}], model="gap", scheduler=address)


@pytest.mark.parametrize("scheme", ["tcp", "ws"])
def test_a_port_that_is_open_but_silent_is_given_up(monkeypatch, scheme):
    monkeypatch.setattr(cluster, "_CONNECTING_SECONDS", 0.3)
    with socket.create_server((LOOPBACK, 0)) as silent:
        address = f"{scheme}://{LOOPBACK}:{silent.getsockname()[1]}"
        with pytest.raises(ReplyGraphError, match="the scheduler: no answer in 0.3 seconds"):
            replygraph.link([{"text": "hi"}], model="gap", scheduler=address)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    file = tmp_path_factory.mktemp("large") / "large.jsonl"
    file.write_text(as_lines({"text": f"message {number}"} for number in range(10_600)))
    return ["link", file, "--model", "gap", "--jobs", "2"]


def test_a_full_disk_leaves_no_result_and_the_next_run_goes_on(large, tmp_path):
    def with_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    failed = run(*large, "-o", tmp_path / "out.jsonl", preexec_fn=with_little_room)
    assert failed.returncode == 2
    assert "out.jsonl: cannot write: File too large" in failed.stderr
    assert os.listdir(tmp_path) == [".out.jsonl.parts"]
    assert "going on from" in run(*large, "-o", tmp_path / "out.jsonl").stderr
    assert os.listdir(tmp_path) == ["out.jsonl"]
    assert (tmp_path / "out.jsonl").read_text() == run(*large).stdout


def test_a_closed_pipe_ends_a_large_run_quietly(large):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with started(*COMMAND, *large, **pipes) as process:
        assert b"message 0" in process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", -signal.SIGPIPE)
