"""Findings as diagnostics, whether or not their files are open."""

from collections import defaultdict
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from tallow.views.editor.project_view import Finding

_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}
# The protocol reads a column past the end of a line as its end, in every position encoding.
_END_OF_LINE = 1_000_000


def publish_changes(
    server: LanguageServer, folder: Path, before: list[Finding], now: list[Finding]
) -> None:
    old, new = _by_file(before), _by_file(now)
    for path in sorted(old.keys() | new.keys()):
        if old[path] != new[path]:
            server.text_document_publish_diagnostics(
                types.PublishDiagnosticsParams(
                    uri=_as_opened(path, folder).as_uri(),
                    diagnostics=[as_diagnostic(finding) for finding in new[path]],
                )
            )


def _by_file(findings: list[Finding]) -> defaultdict[Path, list[Finding]]:
    grouped = defaultdict(list)
    for finding in findings:
        grouped[finding.problem.path].append(finding)
    return grouped


def _as_opened(path: Path, folder: Path) -> Path:
    """An editor knows a file by the path that it opened, symlinks and all."""
    for base in (folder, *folder.parents):
        if path.is_relative_to(real_base := base.resolve()):
            return base / path.relative_to(real_base)
    return path


def as_diagnostic(finding: Finding) -> types.Diagnostic:
    line = finding.problem.line - 1
    return types.Diagnostic(
        range=types.Range(
            start=types.Position(line=line, character=0),
            end=types.Position(line=line, character=_END_OF_LINE),
        ),
        message=finding.problem.message,
        severity=_SEVERITIES[finding.problem.severity],
        code=finding.code,
        source="tallow",
    )
