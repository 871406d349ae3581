"""One run of one paper: its folder, and its experiments from plan to record."""

from collections.abc import Iterable

from genpapers.backend import device
from genpapers.datasets import corpora, supplied
from genpapers.runs import cache, fingerprint, records, scheduler
from genpapers.runs.experiment import Paper, Plan
from genpapers.runs.folder import claim_folder
from genpapers.runs.job import Job, with_needs
from genpapers.runs.parameters import Parameters
from genpapers.runs.records import Record


class Run:
    """Computes what the parameters ask for and the cache lacks, and writes the records."""

    def __init__(self, paper: Paper, parameters: Parameters) -> None:
        self.paper, self.parameters = paper, parameters
        self.hardware = device.choose(parameters.device, parameters.precision)
        self.folder = claim_folder(paper.name, parameters)
        self.cache = cache.default_folder()
        self._forced: set[str] = set()

    def asked_for(self, name: str) -> Plan | None:
        """Return the part of an experiment that the parameters ask for, if any."""
        given, experiment = self.parameters, self.paper.experiments[name]
        if not given.profile.trains:
            return None
        if given.experiments is not None:
            return self.plan(name, whole=True) if name in given.experiments else None
        if given.profile.everything or experiment.headline:
            return self.plan(name, whole=given.profile.everything)
        return None

    def unfinished(self, plans: Iterable[Plan]) -> list[Job]:
        """Return the jobs that these plans may have to compute."""
        waiting: dict[str, Job] = {}
        for job in _jobs(plans):  # each comes after those that it needs
            may_change = any(need.key in waiting for need in job.needs)
            if may_change or self._to_force(job) or not cache.load(self.cache, job):
                waiting[job.key] = job
        return list(waiting.values())

    def unsupplied(self, names: Iterable[str]) -> list[str]:
        """Return the corpora that the user has yet to supply, for what is asked of these."""
        missing = []
        for name in names:
            try:
                plan = self.asked_for(name)
            except supplied.Missing as error:  # some plans depend on the text
                missing += error.corpora
                continue
            waiting = [row.job for row in plan.rows] if plan else []
            for job in waiting:
                waiting += [need for need in job.needs if need not in waiting]
                missing += filter(supplied.lacks, job.corpora())
        return missing

    def compute(self, names: Iterable[str], processes: int = 1) -> list[Job]:
        """Finish what is asked for of these experiments; return the jobs that it took."""
        fingerprint.forget()
        plans = [plan for name in names if (plan := self.asked_for(name))]
        # A corpus that is not right stops the run before any work, and before `force` discards.
        for job in _jobs(plans):
            for corpus, files in job.checksums().items():
                for file in () if corpus in supplied.CORPORA else files:
                    corpora.locate(corpus, file)
        jobs = self.unfinished(plans)
        for job in filter(self._to_force, jobs):
            cache.discard(self.cache, job)
            self._forced.add(job.key)
        return scheduler.compute_all(self.cache, jobs, self.hardware, processes)

    def record(self, name: str) -> Record | None:
        """Return the fullest record of an experiment that today's code would make, and keep it.

        So a headline run after a whole one does not shrink the tables in their folder.
        """
        if not self.parameters.profile.trains:
            return None
        try:
            return self._fullest_record(name)
        except supplied.Missing:  # a notebook shows experiments that it was not asked to run
            return None

    def _fullest_record(self, name: str) -> Record | None:
        for whole in (True, False) if self.paper.experiments[name].headline else (True,):
            plan = self.plan(name, whole)
            jobs = _jobs([plan])
            results = {job.key: result for job in jobs if (result := cache.load(self.cache, job))}
            if len(results) == len(jobs):
                rows = [
                    {"system": r.system, "setting": r.setting, "seed": r.seed, "key": r.job.key}
                    for r in plan.rows
                ]
                record = Record(name, self.parameters.profile.name, plan.about, rows, results)
                records.save(self.folder, record)
                return record
            file = records.path(self.folder, name)
            if file.exists() and not self.parameters.force:  # it may have outlived the cache
                earlier = records.load(file)
                if earlier.jobs.keys() == {job.key for job in jobs}:
                    return earlier
        return None

    def plan(self, name: str, whole: bool) -> Plan:
        """Return the jobs of an experiment's whole table, or of its headline rows."""
        return self.paper.experiments[name].plan(self.parameters, self.hardware, whole)

    def _to_force(self, job: Job) -> bool:
        return self.parameters.force and job.key not in self._forced


def _jobs(plans: Iterable[Plan]) -> list[Job]:
    return with_needs([row.job for plan in plans for row in plan.rows])
