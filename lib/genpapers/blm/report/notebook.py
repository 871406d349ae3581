"""All that the BLM notebook's lab needs to know."""

from genpapers.blm.experiments import PAPER
from genpapers.blm.report import names, tables
from genpapers.blm.report.claims import CLAIMS
from genpapers.report.lab import Report

REPORT = Report(PAPER, tables.ALL, CLAIMS, names.METRICS, names.label, names.setting)
