import pytest
from dvc.utils.serialize import load_yaml
from flow_harness import TOY
from pydantic import ValidationError

from carve.errors import BadInput
from flows.form import DEFAULT_PROFILE, OwnAdapter, in_the_forms_words
from flows.project import require_choice, study_names
from flows.publish import code_span
from flows.settings import apply_settings
from flows.stage_task import NETWORK_ERROR, DvcResult
from flows.sweep import combinations

PROBES = {"forget": "f.jsonl", "retain": "/data/r.jsonl", "out": "erased"}


@pytest.fixture
def params():
    return load_yaml(TOY / "params.yaml")


def test_overrides_reach_nested_keys(params, tmp_path):
    apply_settings(params, tmp_path, "smoke", {"gate.min_fe": 1, "profiles.smoke.steps": 7})

    assert (params["profile"], params["gate"]["min_fe"]) == ("smoke", 1)
    assert params["profiles"] == {"cpu": {"steps": 100}, "smoke": {"steps": 7}}


@pytest.mark.parametrize(
    ("profile", "overrides", "message"),
    [
        ("huge", {}, "Unknown profile 'huge'. Choose from: cpu, smoke."),
        ("cpu", {"profile": "huge"}, "Unknown profile 'huge'"),
        ("cpu", {"gate.min_ef": 1}, "no 'min_ef' there. Keys at that level: min_fe."),
        ("cpu", {"seed.x": 1}, "Unknown override 'seed.x'"),
        ("cpu", {"gate": {"min_fe": 1}}, "names a section"),
        ("cpu", {"seed": "1; echo"}, "'seed' must be a number"),
        ("cpu", {"seed": True}, "'seed' must be a number"),
        ("cpu", {"seed": None}, "'seed' must be a number"),
    ],
)
def test_bad_settings_name_their_cause(params, tmp_path, profile, overrides, message):
    with pytest.raises(BadInput, match=message):
        apply_settings(params, tmp_path, profile, overrides)


def test_own_paths_mean_the_checkout_and_hub_names_stay(params, tmp_path):
    (tmp_path / "lora").mkdir()
    (tmp_path / "f.jsonl").touch()
    own = OwnAdapter(adapter="lora", base="org/model", method="", **PROBES)

    apply_settings(params, tmp_path, DEFAULT_PROFILE, {}, own)

    assert params["own"]["mine"] == {
        "adapter": str(tmp_path / "lora"),
        "base": "org/model",
        "forget": str(tmp_path / "f.jsonl"),
        "retain": "/data/r.jsonl",
        "out": str(tmp_path / "erased"),
    }


@pytest.mark.parametrize("name", ["../up", "a b", "$(date)", "-x", ""])
def test_own_names_are_plain_words(params, tmp_path, name):
    with pytest.raises(ValidationError, match="name"):
        OwnAdapter(name=name, adapter="lora", **PROBES)
    params["own"] = {name: PROBES}
    with pytest.raises(BadInput, match="only letters"):
        apply_settings(params, tmp_path, DEFAULT_PROFILE, {})


def test_a_new_study_appears_by_itself(toy):
    with pytest.raises(BadInput, match=r"Unknown study 'later'\. Choose from: syn2cap, own"):
        require_choice("study", "later", study_names(toy))
    with (toy / "dvc.yaml").open("a") as pipeline:
        pipeline.write("  new:\n    cmd: 'true'\n    meta: {study: later}\n")

    assert study_names(toy) == ["syn2cap", "own", "later"]


def test_sweep_crosses_seeds_with_the_grid():
    assert combinations([0, 1], {"a": [2, 3]}) == [
        {"seed": seed, "a": a} for seed in (0, 1) for a in (2, 3)
    ]


@pytest.mark.parametrize(("seeds", "grid"), [([], {}), ([0], {"a": []}), ([0], {"seed": [1]})])
def test_empty_or_ambiguous_sweeps_are_bad_input(seeds, grid):
    with pytest.raises(BadInput, match="seeds"):
        combinations(seeds, grid)


@pytest.mark.parametrize(
    ("line", "is_retried"),
    [
        ("httpx.ConnectError: [Errno 111] Connection refused", True),
        ("OSError: We couldn't connect to the hub to load the files", True),
        ("urllib.error.HTTPError: HTTP Error 503: Service Unavailable", True),
        ("Error: The download of org/model failed: timed out", True),
        ("urllib.error.HTTPError: HTTP Error 404: Not Found", False),
        ("torch.OutOfMemoryError: CUDA out of memory", False),
    ],
)
def test_only_network_errors_are_retried(line, is_retried):
    assert bool(NETWORK_ERROR.search(line)) is is_retried


def test_the_cause_is_the_stages_last_line_unless_it_had_no_say():
    def cause(last_words, code):
        dvc_error = f"ERROR: failed to reproduce 'a': failed to run: a, exited with {code}"
        return DvcResult(False, True, ["> a", *last_words, dvc_error]).cause

    assert cause(["ValueError: no rows"], 1) == "ValueError: no rows"
    assert cause([], 1).endswith("exited with 1")
    assert cause(["step 10"], -9).endswith("exited with -9")


def test_a_code_span_cannot_be_closed_from_inside():
    assert code_span("a` <b>\n\n[x](y)") == "`` a` <b>  [x](y) ``"


def test_messages_name_the_forms_fields():
    message = "Pass --forget-holdout or --no-durable, and not a/--data or --help."
    assert in_the_forms_words(message) == (
        "Pass `forget_holdout` or `durable: false`, and not a/--data or --help."
    )
    assert not any("--" in field.description for field in OwnAdapter.model_fields.values())
