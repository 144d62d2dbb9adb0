"""The real dvc.yaml on the smoke profile, with a real server, worker and browser."""

import json
import shutil

import pytest
import yaml
from flow_harness import PROJECT, checkout_state, commit_all, dvc, run, serve, wait_for
from playwright.sync_api import expect, sync_playwright

from flows.graph import study_stages

pytestmark = pytest.mark.slow

CHROMIUM = shutil.which("chromium")
RUN_NAME = "lenient"
OVERRIDES = {"gate.min_rf": 0.5}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A copy of this checkout, with no remote to push to."""
    root = tmp_path_factory.mktemp("smoke") / "checkout"
    listing = run(PROJECT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in listing.split("\0"):
        if (PROJECT / name).is_file():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(PROJECT / name, root / name)
    (root / ".dvc/config").write_text("[core]\nanalytics = false\ncheck_update = false\n")
    # The later stages take minutes, and test nothing more of the flows.
    pipeline = yaml.safe_load((root / "dvc.yaml").read_text())
    names = list(pipeline["stages"])
    for name in names[names.index("promote") + 1 :]:
        del pipeline["stages"][name]
    (root / "dvc.yaml").write_text(yaml.safe_dump(pipeline, sort_keys=False))
    commit_all(root)
    return root


@pytest.fixture(scope="module")
def state_before(checkout):
    return checkout_state(checkout)


@pytest.fixture(scope="module")
def server(checkout, state_before):
    with serve(checkout) as running:
        yield running


@pytest.fixture(scope="module")
def run_id(server):
    started = server.start("study/run", RUN_NAME, profile="smoke", overrides=OVERRIDES)
    state = server.finish(started, timeout=900)
    assert state["type"] == "COMPLETED", state["message"]
    return started


@pytest.fixture
def page():
    if CHROMIUM is None:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        expect.set_options(timeout=30_000)
        yield page


def test_each_stage_is_a_task_and_the_checkout_is_unchanged(server, run_id, checkout, state_before):
    names = {stage.name for stage in study_stages(checkout, "syn2cap")}

    assert {f"{stage}@syn2cap" for stage in ("data", "train-A", "gate", "promote")} <= names
    assert set(server.tasks(run_id, len(names))) == names
    assert checkout_state(checkout) == state_before


def test_the_run_leaves_an_experiment_a_report_and_an_adapter(run_id, checkout):
    changed = json.loads(dvc(checkout, "params", "diff", "HEAD", RUN_NAME, "--json"))["params.yaml"]
    diff = json.loads(dvc(checkout, "metrics", "diff", "HEAD", RUN_NAME, "--all", "--json"))
    results = checkout / "runs" / RUN_NAME
    metrics = json.loads((results / "reports/syn2cap/metrics.json").read_text())

    assert changed["gate.min_rf"]["new"] == OVERRIDES["gate.min_rf"]
    assert diff["reports/syn2cap/metrics.json"]["verdict"]["new"] == metrics["verdict"]
    assert (results / "reports/syn2cap/report.html").is_file()
    assert (results / "models/syn2cap/erased/adapter_model.safetensors").is_file()


def test_the_summary_the_table_and_the_figures_are_artifacts(server, run_id):
    artifacts = server.artifacts(run_id)

    assert f"runs/{RUN_NAME}/models/syn2cap/erased" in artifacts["verdict"]["data"]
    assert artifacts["syn2cap-summary"]["type"] == "markdown"
    assert json.loads(artifacts["syn2cap-fe-rf"]["data"])
    assert "image" in {artifact["type"] for artifact in artifacts.values()}
    assert f"runs/{RUN_NAME}/reports/syn2cap/report.html" in artifacts["results"]["data"]


def test_the_browser_shows_the_run_and_its_figures(server, run_id, page):
    image = next(found for found in server.artifacts(run_id).values() if found["type"] == "image")

    page.goto(f"{server.address}/runs/flow-run/{run_id}?tab=Artifacts")
    page.get_by_text(image["key"], exact=True).click()

    figure = page.locator("img[src^='data:image/png']").first
    expect(figure).not_to_have_js_property("naturalWidth", 0)


def test_the_form_starts_a_run_with_its_settings(server, run_id, page):
    page.goto(f"{server.address}/deployments/deployment/{server.deployment('study/run')['id']}/run")
    page.get_by_role("textbox", name="Run Name").fill("again")
    page.get_by_role("button", name="Select profile").click()
    page.get_by_role("option", name="smoke").click()
    editor = page.get_by_role("tabpanel", name="Form").get_by_role("textbox")

    def typed():
        """The editor puts its default back while the form is still settling."""
        editor.press("ControlOrMeta+a")
        page.keyboard.insert_text(json.dumps(OVERRIDES))
        page.wait_for_timeout(1500)
        return editor.inner_text().strip() == json.dumps(OVERRIDES)

    wait_for(typed, "the editor to hold the overrides")
    page.get_by_role("button", name="Submit").click()
    expect(page.get_by_text("again scheduled")).to_be_visible()

    query = {"flow_runs": {"name": {"any_": ["again"]}}}
    [again] = wait_for(lambda: server.call("POST", "flow_runs/filter", query), "the form's run")
    assert again["parameters"]["overrides"] == OVERRIDES
    server.cancel(again["id"])
