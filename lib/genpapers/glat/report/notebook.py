"""All that the GLAT notebook's lab needs to know."""

from genpapers.glat.experiments import PAPER
from genpapers.glat.report import names, tables
from genpapers.glat.report.claims import CLAIMS
from genpapers.report.lab import Report

REPORT = Report(PAPER, tables.ALL, CLAIMS, names.METRICS, names.label)
