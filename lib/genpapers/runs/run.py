"""One run of one paper: its folder, and its experiments from plan to record."""

from collections.abc import Iterable

from genpapers.backend import device
from genpapers.datasets.supplied import Folder, Missing
from genpapers.errors import UserError
from genpapers.runs import cache, fingerprint, records, scheduler
from genpapers.runs.experiment import Paper, Plan
from genpapers.runs.folder import claim_folder
from genpapers.runs.job import Job, with_needs
from genpapers.runs.parameters import Parameters, choice
from genpapers.runs.records import Record


class Run:
    """Computes what the parameters ask for and the cache lacks, and writes the records."""

    def __init__(self, paper: Paper, parameters: Parameters) -> None:
        fingerprint.forget()
        self.paper, self.parameters = paper, parameters
        self.hardware = device.choose(parameters.device, parameters.precision)
        self.folder = claim_folder(paper.name, parameters)
        self.cache = cache.default_folder()
        self._forced: set[str] = set()

    def asked_for(self, name: str) -> Plan | None:
        """Return the part of an experiment that the parameters ask for, if any."""
        given, experiment = self.parameters, self.paper.experiment(name)
        if not given.profile.trains:
            return None
        if given.experiments is not None:
            return self.plan(name, whole=True) if name in given.experiments else None
        if given.profile.everything or experiment.headline:
            return self.plan(name, whole=given.profile.everything)
        return None

    def unfinished(self, plans: Iterable[Plan]) -> list[Job]:
        """Return the jobs that these plans may have to compute."""
        return self._unfinished(_jobs(plans))

    def unsupplied(self, names: Iterable[str]) -> list[Folder]:
        """Return the folders that the user has yet to supply, for what is asked of these."""
        missing = []
        for name in names:
            try:
                plan = self.asked_for(name)
            except Missing as error:  # some plans depend on the text
                missing += error.folders
                continue
            waiting = [row.job for row in plan.rows] if plan else []
            for job in waiting:
                waiting += [need for need in job.needs if need not in waiting]
                missing += [folder for files in job.files() for folder in files.missing()]
        return missing

    def compute(self, names: Iterable[str], processes: int = 1) -> list[Job]:
        """Finish what is asked for of these experiments; return the jobs that it took."""
        fingerprint.forget()
        plans = [plan for name in names if (plan := self.asked_for(name))]
        return self.finish(_jobs(plans), processes)

    def finish(self, wanted: list[Job], processes: int = 1) -> list[Job]:
        """Compute those of these jobs that the cache lacks; return the jobs that it took."""
        # A corpus that is not right stops the run before any work, and before `force` discards.
        for files in dict.fromkeys(files for job in with_needs(wanted) for files in job.files()):
            files.fetch()
        jobs = self._unfinished(with_needs(wanted))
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
        except Missing:  # a notebook shows experiments that it was not asked to run
            return None

    def _fullest_record(self, name: str) -> Record | None:
        for whole in (True, False) if self.paper.experiment(name).headline else (True,):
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
        return self.paper.experiment(name).plan(self.parameters, self.hardware, whole)

    def model(self, system: str, experiment: str | None = None) -> Job:
        """Return the job that holds a system's model: the first seed's, and the nearest to it."""
        if not self.parameters.profile.trains:
            raise UserError("The reference profile has records and no models. Try demo or quick.")
        fingerprint.forget()
        models: dict[str, Job] = {}
        for name in [experiment] if experiment else self.paper.experiments:
            rows = self.plan(name, whole=True).rows
            for row in sorted(rows, key=lambda row: row.job.holds_model):  # first, what is scored
                reached = [row.job]
                for job in reached:
                    reached += job.needs
                if model := next((job for job in reached if job.holds_model), None):
                    models.setdefault(row.system, model)
            if system in models:
                break
        return models[choice("The system", system, [name for name in models if name])]

    def _unfinished(self, jobs: list[Job]) -> list[Job]:
        waiting: dict[str, Job] = {}
        for job in jobs:  # each comes after those that it needs
            may_change = any(need.key in waiting for need in job.needs)
            if may_change or self._to_force(job) or not cache.load(self.cache, job):
                waiting[job.key] = job
        return list(waiting.values())

    def _to_force(self, job: Job) -> bool:
        return self.parameters.force and job.key not in self._forced


def _jobs(plans: Iterable[Plan]) -> list[Job]:
    return with_needs([row.job for plan in plans for row in plan.rows])
