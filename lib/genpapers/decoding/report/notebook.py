"""All that the decoding notebook's lab needs to know."""

from genpapers.decoding.experiments import PAPER
from genpapers.decoding.report import names, tables
from genpapers.decoding.report.claims import CLAIMS
from genpapers.report.lab import Report

REPORT = Report(PAPER, tables.ALL, CLAIMS, names.METRICS, names.label, names.setting)
