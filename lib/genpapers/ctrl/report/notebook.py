"""All that the CTRL notebook's lab needs to know."""

from genpapers.ctrl.experiments import PAPER
from genpapers.ctrl.report import names, tables
from genpapers.ctrl.report.claims import CLAIMS
from genpapers.report.lab import Report

REPORT = Report(PAPER, tables.ALL, CLAIMS, names.METRICS, names.label, names.setting)
