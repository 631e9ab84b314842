import _thread
import ast
import json
import multiprocessing
import pickle
import re
import shutil
import subprocess
import sys
import threading
from datetime import timedelta
from pathlib import Path

import pytest
import smsched

COMMAND = Path(sys.executable).with_name("smsched")
TRACES = Path(__file__).parents[2] / "traces/pytorch/fitting"
SCENARIO = {
    "device": "h100-sxm",
    "duration": "200ms",
    "kernel": {
        "bulk": {"grid": 21120, "block": 256, "block_time": "50us"},
        "urgent": {"grid": [4, 2], "block": 128, "block_time": timedelta(microseconds=10)},
    },
    "stream": {"low": {}, "high": {"partition": None}},
    "task": {
        "background": {"steps": [{"launch": "bulk", "stream": "low"}]},
        "control": {
            "period": "2ms",
            "deadline": "300us",
            "steps": [{"launch": "urgent", "stream": "high"}],
        },
    },
}


def command(*words):
    return subprocess.run([COMMAND, *words], capture_output=True, text=True, check=False)


def test_a_result_is_the_commands_json_for_a_path_and_for_text(tmp_path):
    path = tmp_path / "scenario.toml"
    path.write_text(smsched.example("partition-size").scenario)
    printed = json.loads(command("predict", path, "--seed=3", "--json").stdout)
    assert smsched.predict(path, seed=3).to_dict() == printed
    assert smsched.predict(path.read_text(), seed=3).to_dict() == printed


def test_a_dict_is_tuned_and_the_answer_meets_its_deadline():
    assert not smsched.predict(SCENARIO, check=True).ok
    tuned = smsched.tune(SCENARIO, only=["priority", "partition"], deadline={"control": "300us"})
    assert tuned["options"][0]["remedy"] == "priority"
    assert smsched.predict(tuned, check=True).ok


def test_an_error_has_the_commands_message():
    with pytest.raises(smsched.InputError) as caught:
        smsched.predict("missing.toml")
    assert command("predict", "missing.toml").stderr == f"error: {caught.value}\n"
    with pytest.raises(ValueError, match="--sead"):
        smsched.predict(SCENARIO, sead=1)


def test_a_profile_is_a_trace_although_it_exports_only_once():
    class Profile:
        exports = 0

        def export_chrome_trace(self, path):
            self.exports += 1
            shutil.copy(TRACES / "spectrum.json.gz", path)

    profile = Profile()
    assert smsched.inspect(profile, from_="0us")["kernels"] > 0
    imported = smsched.import_traces(profile, period="2ms")
    assert smsched.predict(imported)["tasks"]["urgent"]["jobs"] == 200
    assert profile.exports == 1


def test_a_notebook_gets_the_table_as_text_and_the_chart():
    tasks = {"<b>": SCENARIO["task"]["control"]}
    page = smsched.predict({**SCENARIO, "task": tasks})._repr_html_()
    assert "&lt;b&gt;" in page and "<b>" not in page
    assert "data:image/png;base64,iVBOR" in page


def test_a_long_call_lets_other_threads_run_and_takes_ctrl_c(tmp_path):
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        smsched.predict(example="overrun", duration="3000s", out=tmp_path)
    assert not (tmp_path / "jobs.csv").exists()


def test_the_stubs_have_each_commands_flags():
    stubs = ast.parse(Path(smsched.__file__).with_suffix(".pyi").read_text())
    functions = [it for it in stubs.body if isinstance(it, ast.FunctionDef)]
    assert len(functions) == 13
    for function in functions:
        usage = command(function.name.removesuffix("_traces"), "-h").stdout
        flags = set(re.findall(r"^ +(?:-\w, )?--([\w-]+)", usage, re.MULTILINE)) - {"help", "json"}
        names = {it.arg.rstrip("_").replace("_", "-") for it in function.args.kwonlyargs}
        given = {it.arg for it in function.args.args}
        assert names == flags - given, function.name


def test_a_block_may_be_given_as_its_sides():
    sides, flat = (smsched.occupancy(device="h200", block=it) for it in [(16, 16), 256])
    assert sides["blocks_per_sm"] == flat["blocks_per_sm"] == 8


def test_a_result_is_false_where_its_check_fails_and_can_be_copied():
    failed = smsched.predict(SCENARIO, check=True)
    assert not failed and smsched.predict(SCENARIO)
    assert "tasks" in failed and dict(failed) == failed.to_dict()
    copied = pickle.loads(pickle.dumps(failed))
    assert (copied.text, copied.chart()) == (failed.text, failed.chart())


def tuned_remedy():
    return smsched.tune(SCENARIO, only={"priority"})["options"][0]["remedy"]


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_answers_after_its_parent_has():
    assert tuned_remedy() == "priority"
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(tuned_remedy).get(timeout=120) == "priority"


def test_a_tuned_scenario_finds_its_profile_from_any_folder(tmp_path):
    (tmp_path / "gpu.toml").write_text('name = "own"\nbase = "h100-sxm"\n')
    path = tmp_path / "scenario.toml"
    path.write_text(smsched.example("overrun").scenario.replace('"h100-sxm"', '"gpu.toml"'))
    tuned = smsched.tune(path, only="priority", duration="50ms")
    assert " on own " in smsched.predict(tuned).text


def test_an_error_names_the_path_or_the_key():
    with pytest.raises(smsched.InputError, match=r"lr=0\.1/s\.toml"):
        smsched.predict("runs/lr=0.1/s.toml")
    with pytest.raises(smsched.InputError, match=r"task\.t\.steps\.0"):
        smsched.predict({**SCENARIO, "task": {"t": {"steps": [None]}}})
