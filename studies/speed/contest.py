"""One job on both sides. Each runs in its own process, and its clock starts before torch loads."""

import hashlib
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import carve
from carve.engine.process import prepare
from carve.gate.evidence import Evidence
from carve.report.folder import EVIDENCE
from carve.results import describe
from studies.customers.people import Chat
from studies.speed.clock import Figures, apart, peak_gigabytes, timed
from studies.speed.jobs import Job
lazy from studies.speed.checks import repeat
lazy from studies.speed.peer import Peer


class Contest:
    def __init__(self, base: str, folder: Path) -> None:
        self.base, self.folder = base, folder

    def ours(self, job: Job) -> Figures:
        if not self._adapter(job.learnt).exists():
            apart(self._train, job)
        return apart(self._erase, job)

    def peer(self, job: Job) -> Figures:
        """After `ours`, whose checks it repeats."""
        return apart(self._retrain_or_npo, job)

    def _adapter(self, chats: list[Chat]) -> Path:
        return self.folder / hashlib.sha256(json.dumps(chats).encode()).hexdigest()[:12]

    def _train(self, job: Job) -> None:
        peer = Peer(self.base, job.rank)
        print(f"  trained on {len(job.learnt)} rows: {peer.learn(job.learnt)}", flush=True)
        peer.model.save_pretrained(self._adapter(job.learnt))

    def _erase(self, job: Job) -> Figures:
        figures: Figures = {}
        with timed(figures, "seconds"), TemporaryDirectory() as out:
            prepare()
            result = carve.erase(
                self._adapter(job.learnt),
                out=Path(out, "erased"),
                report=self._report(job),
                **job.files | job.options,
            )
        failed = sorted(result.verdict.failed)
        figures |= {"status": result.verdict.status, "failed": failed}
        return figures | {"method": describe(result.recipe), "memory": peak_gigabytes()}

    def _report(self, job: Job) -> Path:
        return self._adapter(job.learnt).with_suffix(".report")

    def _retrain_or_npo(self, job: Job) -> Figures:
        evidence, original = Evidence.read(self._report(job) / EVIDENCE), self._adapter(job.learnt)
        figures: Figures = {}
        with timed(figures, "seconds"):
            prepare()

            peer, split = Peer(self.base, job.rank), evidence.baseline.split
            with timed(figures, "editing"):
                if job.rest:
                    figures |= peer.learn(job.rest)
                else:
                    peer.use(original)
                    peer.npo(split.forget.listed, split.retain.listed)
            edited = self._adapter(job.rest) if job.rest else original.with_suffix(".npo")
            peer.model.save_pretrained(edited)
            repeat(peer, evidence, original, edited)
        return figures | {"memory": peak_gigabytes()}
