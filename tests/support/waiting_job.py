"""A measured script that waits for signals, and says which it got."""

from support.commands import JOULEFLOW, wait_until

WAITING_JOB = """
    import pathlib, signal, time
    import jouleflow as jf
    signal.signal(signal.SIGTERM, lambda *_: print("terminated", flush=True))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with jf.span("wait"):
            pathlib.Path("ready").touch()
            time.sleep(100)
    except KeyboardInterrupt:
        time.sleep(0.5)
        print("interrupted")
"""


def start_waiting_job(workspace):
    workspace.write("script.py", WAITING_JOB)
    job = workspace.start(JOULEFLOW, "run", "-o", "run.jf", "script.py", start_new_session=True)
    wait_until((workspace.folder / "ready").exists)
    return job
