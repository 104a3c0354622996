"""The menus, and with them all keyboard shortcuts."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QSettings
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QApplication, QMenu

from bpe_studio.gui import dialogs, recent, theme
from bpe_studio.gui.corpus import adding
from bpe_studio.gui.shortcuts import ShortcutsDialog
from bpe_studio.gui.wording import menu_text

if TYPE_CHECKING:
    from bpe_studio.gui.window import MainWindow


def _perform(command: Callable[[], object]) -> None:
    """A cell that is being edited counts as entered, so that the command sees its value."""
    if (editor := QApplication.focusWidget()) and editor.property("role") == "cell":
        editor.clearFocus()
    command()


class Menus(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._needs_model: list[QAction] = []
        bar = window.menuBar()
        titles = "&File", "&Edit", "&Model", "&View", "&Help"
        file, edit, model, view, help_menu = map(bar.addMenu, titles)
        self._file_menu(file)
        self._edit_menu(edit)
        self._model_menu(model)
        self._view_menu(view)
        self._with_shortcuts = file, edit, model, view
        self._add(help_menu, "&Keyboard shortcuts", self._list_shortcuts, "F1")
        self._add(help_menu, "&About BPE Studio", self._about)
        window.state.tokenizer_changed.connect(self._enable)
        window.train.run.changed.connect(self._enable)
        window.history.changed.connect(self._enable)
        self._enable()

    def _add(
        self,
        menu: QMenu,
        text: str,
        command: Callable[[], object],
        *keys: str,
        needs_model: bool = False,
    ) -> QAction:
        action = menu.addAction(text, partial(_perform, command))
        action.setShortcuts(list(map(QKeySequence, keys)))
        if needs_model:
            self._needs_model.append(action)
        return action

    def _file_menu(self, menu: QMenu) -> None:
        window, add = self._window, partial(self._add, menu)
        add("&New project", window.session.new, "Ctrl+N")
        open_project = add("Open &project…", window.session.ask_to_open, "Ctrl+Shift+N")
        add("&Save project", window.session.save, "Ctrl+Shift+S")
        add("Save project &as…", window.session.save_as)
        add("&Copy as command", window.session.copy_command)
        menu.addSeparator()
        add("Add corpus &files…", partial(adding.add_files, window, window.state), "Ctrl+D")
        add("Add corpus fol&der…", partial(adding.add_folder, window, window.state), "Ctrl+Shift+D")
        add("T&ype a corpus…", partial(adding.type_source, window, window.state))
        menu.addSeparator()
        self.open_actions = [
            add("&Open model folder…", window.opener.ask_for_folder, "Ctrl+O"),
            add("Open &tokenizer file…", window.opener.ask_for_file, "Ctrl+Shift+O"),
            add("Open from &Hugging Face…", window.opener.ask_for_hub_name, "Ctrl+U"),
            open_project,
        ]
        self._recent = menu.addMenu("Open &recent")
        self._recent.aboutToShow.connect(self._list_recent)
        menu.addSeparator()
        add("&Export model…", window.export, "Ctrl+S", needs_model=True)
        self._shard = add("Shard the corp&us…", window.shard, needs_model=True)
        add("Export &vocabulary as CSV…", window.browser.vocabulary.export_csv, needs_model=True)
        add("Export coloured te&xt as HTML…", window.inspector.export_html, needs_model=True)
        menu.addSeparator()
        add("&Quit", window.close, "Ctrl+Q")

    def _edit_menu(self, menu: QMenu) -> None:
        """A text box that has the focus takes these keys for its own text."""
        history = self._window.history
        self._undo = self._add(menu, "&Undo change to sources", history.undo, "Ctrl+Z")
        self._redo = self._add(menu, "&Redo change to sources", history.redo, "Ctrl+Shift+Z")

    def _model_menu(self, menu: QMenu) -> None:
        window, add = self._window, partial(self._add, menu, needs_model=True)
        self._train = self._add(menu, "&Train", self._start_training, "Ctrl+Return", "Ctrl+Enter")
        self._pause = self._add(menu, "&Pause or resume", window.train.run.toggle_pause, "Ctrl+P")
        self._stop = self._add(menu, "&Stop", window.train.run.stop, "Ctrl+.")
        self._add(menu, "Training s&ettings…", window.train.settings.open_sheet, "Ctrl+,")
        menu.addSeparator()
        add("Step &forward", window.size_control.step, "Ctrl+]")
        add("Step &back", window.size_control.step_back, "Ctrl+[")
        add("P&lay", window.size_control.toggle_play, "Ctrl+Shift+P")
        menu.addSeparator()
        add("&Why this split?", window.inspector.explain_at_caret, "Ctrl+I")
        add("Copy &IDs", window.inspector.copy_ids, "Ctrl+Shift+C")
        menu.addSeparator()
        add("Model &details…", window.chooser.open_sheet, "Ctrl+E")
        add("&Next model", window.chooser.choose_next, "Ctrl+Shift+M")
        add("&Close model", window.close_model, "Ctrl+W")

    def _view_menu(self, menu: QMenu) -> None:
        window, browser = self._window, self._window.browser
        for number, page in enumerate(("Build", "Corpus", "Decide"), 1):
            self._add(menu, f"&{page}", partial(window.show_page, page), f"Ctrl+{number}")
        menu.addSeparator()
        self._add(menu, "&Inspect text", partial(window.go_to, window.inspector.editor), "Ctrl+L")
        self._add(menu, "&Search vocabulary", self._search, "Ctrl+F")
        self._add(menu, "&Next tab", window.show_next_tab, "Ctrl+T")
        self._add(menu, "Toggle &whitespace", window.inspector.whitespace.toggle, "Ctrl+Shift+W")
        state = window.state
        self._add(
            menu, "&Larger text", lambda: state.set_zoom(state.zoom * 1.25), "Ctrl+=", "Ctrl++"
        )
        self._add(menu, "S&maller text", lambda: state.set_zoom(state.zoom / 1.25), "Ctrl+-")
        self._add(menu, "&Usual text size", lambda: state.set_zoom(1), "Ctrl+0")
        sorting = menu.addMenu("S&ort vocabulary by")
        for section, title in enumerate(browser.vocabulary.sort_titles):
            self._add(sorting, title, partial(browser.vocabulary.sort_by, section))
        menu.addSeparator()
        themes, group = menu.addMenu("&Theme"), QActionGroup(self)
        for choice in theme.CHOICES:
            action = self._add(themes, f"&{choice.title()}", partial(self._choose_theme, choice))
            action.setCheckable(True)
            action.setChecked(choice == window.theme.choice)
            group.addAction(action)
        self._add(menu, "&Reset layout", window.reset_layout)

    def _start_training(self) -> None:
        self._window.show_page("Build")
        self._window.train.train()

    def _search(self) -> None:
        self._window.show_page("Build")
        self._window.browser.focus_search()

    def _choose_theme(self, choice: str) -> None:
        QSettings().setValue("theme", choice)
        self._window.theme.choose(choice)

    def _list_recent(self) -> None:
        self._recent.clear()
        for origin in recent.paths():
            opening = partial(self._window.open_paths, [origin])
            self._recent.addAction(menu_text(origin), opening)
        self._recent.addSeparator()
        self._recent.addAction("Clear this list", recent.forget).setEnabled(bool(recent.paths()))

    def _enable(self) -> None:
        state, running = self._window.state, self._window.train.run.running
        for action in self._needs_model:
            action.setEnabled(state.current is not None and state.snapshot is None)
        self._shard.setEnabled(self._shard.isEnabled() and bool(state.sources))
        self._undo.setEnabled(bool(self._window.history.undoable))
        self._redo.setEnabled(bool(self._window.history.redoable))
        self._train.setEnabled(not running)
        self._pause.setEnabled(running)
        self._stop.setEnabled(running)

    def _list_shortcuts(self) -> None:
        ShortcutsDialog(self._window, *self._with_shortcuts).open()

    def _about(self) -> None:
        heading = f"BPE Studio {version('bpe-studio')}"
        dialogs.tell(self._window, "Train, inspect and export tokenizers.", heading)
