"""The Shard dialog: the project's corpus, encoded as files for training a language model."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QLayout, QLineEdit, QWidget

from bpe_studio.gui import dialogs
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.layouts import column, holder, row
from bpe_studio.gui.messages import Notice
from bpe_studio.gui.open_model import OpenModel
from bpe_studio.gui.shipping.destination import Destination
from bpe_studio.gui.state import State
from bpe_studio.gui.widgets import Combo, ProgressBar, button, label, named, number_box, set_role
from bpe_studio.gui.wording import counted, percent, wrappable
from bpe_studio.progress import Progress
from bpe_studio.shards import LAYOUTS, check_shard_folder, sharding_steps
from bpe_studio.sizes import byte_size

_WIDTH = 560


class ShardDialog(QDialog):
    def __init__(self, parent: QWidget, state: State, entry: OpenModel) -> None:
        super().__init__(parent)
        self.setWindowTitle("Shard")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._tokenizer, self._project, self._inputs = entry.shown, state.project, state.inputs
        self._notice = Notice("Shard message")
        self._job = Job(self, failed=self._fail)
        self._layout = Combo("Layout")
        for name, layout in LAYOUTS.items():
            self._layout.addItem(layout.title, name)
        self._tokens = number_box("Tokens in a shard", 100_000_000, step=10_000_000)
        self._separator = named(QLineEdit(), "Separator", "The token after each document")
        self._separator.setPlaceholderText(entry.shown.roles.get("eos", "A special token's name"))
        self._folder = Destination(entry.name, "-shards")
        self._folder.failed.connect(self._fail)
        form = QFormLayout(horizontalSpacing=14, verticalSpacing=8)
        form.setContentsMargins(0, 0, 0, 0)
        for control in (self._layout, self._tokens, self._separator):
            form.addRow(label(control.accessibleName(), "muted"), control)
        form.addRow(label("Folder", "muted"), self._folder)
        self._form = holder(form)
        self._bar = ProgressBar("Shard progress")
        self._status = named(label("", "muted", wrap=True), "Shard status")
        self._start = button("Write shards", self._confirm, "primary")
        self._stop = named(button("Stop", self._job.stop), "Stop sharding")
        self._close = button("Close", self.reject)
        title = label(wrappable(f"Shard the corpus with {entry.name}"), "figure", wrap=True)
        title.setFixedWidth(_WIDTH)
        heading = column(title, label(self._description(entry), "muted", wrap=True), spacing=2)
        progress = column(self._bar, self._status, spacing=6)
        buttons = row(None, self._close, self._stop, self._start)
        whole = column(heading, self._form, progress, self._notice, buttons, spacing=14, margin=20)
        whole.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        self.setLayout(whole)
        self._start.setDefault(True)
        self._job.busy_changed.connect(self._show_busy)
        self._show_busy(False)

    def reject(self) -> None:
        """While shards are being written, Escape stops that and the dialog stays."""
        self._folder.cancel()
        if self._job.busy:
            self._job.stop()
        else:
            super().reject()

    def _description(self, entry: OpenModel) -> str:
        sources, held_out = self._project.sources, self._project.hold_out
        text = f"{counted(len(sources), 'source')}, whole and in order"
        text += f", without the {percent(held_out)} held out." if held_out else "."
        text += " Shares, weights and samples do not apply."
        if not entry.saved or entry.shown is not entry.full:
            text += f" Export the model too, at these {len(entry.shown):,} tokens."
        return text

    def _confirm(self) -> None:
        self._notice.dismiss()
        check = partial(check_shard_folder, overwrite=False, inputs=self._inputs)
        self._folder.confirm(check, "shards", self._write)

    def _write(self, folder: Path, overwrite: bool) -> None:
        options: dict[str, Any] = {
            "layout": self._layout.currentData(),
            "shard_tokens": self._tokens.value(),
            "separator": self._separator.text() or None,
            "threads": self._project.threads,
            "overwrite": overwrite,
        }
        steps = partial(sharding_steps, self._tokenizer, self._project, folder, **options)
        self._status.setText("Starting…")
        self._job.run_steps(steps, self._show_progress, partial(self._finish, folder))

    def _show_progress(self, progress: Progress) -> None:
        self._bar.show_report(progress)
        self._status.setText(f"{byte_size(progress.done)} of {byte_size(progress.total)}")

    def _finish(self, folder: Path, manifest: dict[str, Any] | None) -> None:
        if manifest is None:
            self._status.setText("Stopped. Nothing was written.")
            return
        dialogs.remember_folder(folder)
        self._bar.setValue(self._bar.maximum())
        tokens = counted(manifest["tokens"], "token")
        shards = counted(len(manifest["shards"]), "shard")
        documents = counted(manifest["documents"], "document")
        self._status.setText(f"Wrote {documents} to {shards}: {tokens}, as {manifest['dtype']}.")
        set_role(self._start, "")
        set_role(self._close, "primary")
        self._close.setDefault(True)
        self._close.setFocus()

    def _fail(self, message: str) -> None:
        self._status.clear()
        self._notice.show_error(message)

    def _show_busy(self, busy: bool) -> None:
        self._bar.show_report(None)
        self._form.setEnabled(not busy)
        self._close.setEnabled(not busy)
        self._start.setVisible(not busy)
        self._stop.setVisible(busy)
        (self._stop if busy else self._folder).setFocus()
