// jupyterlab-deck shows the slide of whichever cell is active, and leaves the notebook's shortcuts
// enabled, so a key press can blank the screen or delete a cell. During a presentation, this
// JupyterLab extension captures the keyboard and sets the active cell. It needs no build step.
(() => {
  const STEP_OFFSET_BY_KEY = {
    PageDown: 1, " ": 1, ArrowRight: 1, ArrowDown: 1, Enter: 1,
    PageUp: -1, ArrowLeft: -1, ArrowUp: -1,
  };
  const stylesheetUrl = new URL("slides.css", document.currentScript.src);
  const getSlideType = (cell) => cell.model.getMetadata("slideshow")?.slide_type || "with previous";

  // Return the index of the last cell of each step. jupyterlab-deck would make every cell a step.
  function findStepEndIndices(notebook) {
    const stepEndIndices = [];
    notebook.widgets.forEach((cell, index) => {
      if (["skip", "notes"].includes(getSlideType(cell))) return;
      if (getSlideType(cell) === "with previous") stepEndIndices.pop();
      stepEndIndices.push(index);
    });
    return stepEndIndices;
  }

  class Presentation {
    constructor(panel, startCellIndex) {
      this.notebook = panel.content;
      // Older instructor's notebooks have their own styles, and their slides are sized for those.
      const legacyStyles = panel.model.getMetadata("@deathbeds/jupyterlab-fonts")?.styles;
      panel.toggleClass("workbook-slides", !legacyStyles);
      this.notebook.mode = "command";
      this.abortController = new AbortController();
      for (const cell of this.notebook.widgets) {
        if (cell.model.type === "markdown") cell.rendered = true;
        // Events that a widget has handled must not propagate to the notebook.
        for (const type of ["keydown", "mousedown", "dblclick"]) {
          cell.node.addEventListener(type, (event) => event.stopPropagation(), { signal: this.abortController.signal });
        }
      }
      this.stepEndIndices = findStepEndIndices(this.notebook);
      // Start at the slide's first step, since a later one may reveal an answer.
      const nextStepEnd = this.stepEndIndices.find((index) => index >= startCellIndex) ?? this.stepEndIndices.at(-1);
      const slideStart = this.notebook.widgets.findLastIndex((cell, index) => index <= nextStepEnd && getSlideType(cell) === "slide");
      this.stepIndex = this.stepEndIndices.filter((index) => index < slideStart).length;
      this.notebook.activeCellChanged.connect(this.restoreActiveCell, this);
      this.moveBy(0);
    }

    moveBy(stepOffset) {
      this.stepIndex = Math.max(0, Math.min(this.stepEndIndices.length - 1, this.stepIndex + stepOffset));
      document.activeElement.blur();
      this.notebook.activeCellIndex = this.stepEndIndices[this.stepIndex];
    }

    restoreActiveCell() {
      queueMicrotask(() => (this.notebook.activeCellIndex = this.stepEndIndices[this.stepIndex]));
    }

    end() {
      this.abortController.abort();
      this.notebook.activeCellChanged.disconnect(this.restoreActiveCell, this);
      this.notebook.parent?.removeClass("workbook-slides");
      setTimeout(() => this.notebook.activeCell?.node.scrollIntoView({ block: "center" }), 300);
    }
  }

  function isKeyForWidget({ key, target }) {
    if (!target.closest(".jupyter-widgets") || /^(Page.*|Enter|F5)$/.test(key)) return false;
    if (key === "Q") return target.matches("input[type=text]");
    return key !== " " || target.matches("input");
  }

  function activate(app) {
    document.head.append(Object.assign(document.createElement("link"), { rel: "stylesheet", href: stylesheetUrl }));
    let presentation = null;
    let startCellIndex = null; // the active cell when the presentation was started

    app.commands.commandExecuted.connect((_, { id }) => {
      if (["deck:toggle", "deck:start"].includes(id)) {
        startCellIndex = app.shell.currentWidget?.content?.activeCellIndex ?? 0;
      }
    });

    // jupyterlab-deck keeps rearranging the window for a second after it starts.
    const scheduleExit = () => app.restored.then(() => setTimeout(() => app.commands.execute("deck:stop"), 1500));

    new MutationObserver(() => {
      presentation?.end();
      presentation = null;
      if (!document.body.dataset.jpDeckMode) return;
      if (startCellIndex === null) return scheduleExit(); // enabled by a tab that was closed or reloaded
      const panel = app.shell.currentWidget;
      if (!panel?.hasClass("jp-NotebookPanel")) return;
      if (!panel.content.widgets.some((cell) => getSlideType(cell) === "slide")) {
        const message = "This notebook has no slides.";
        app.commands.execute("apputils:notify", { message, options: { autoClose: 6000 } });
        return scheduleExit();
      }
      app.commands.execute("notebook:expand-all-headings");
      presentation = new Presentation(panel, startCellIndex);
    }).observe(document.body, { attributeFilter: ["data-jp-deck-mode"] });

    const addPresentationListener = (type, listener) =>
      window.addEventListener(type, (event) => {
        if (presentation && !event.target.closest?.(".jp-Dialog")) listener(event);
      }, true);

    addPresentationListener("keydown", (event) => {
      const { key } = event;
      const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
      if (!hasModifier && isKeyForWidget(event)) return;
      event.stopPropagation();
      if (hasModifier && key === "s") app.commands.execute("docmanager:save");
      else if (hasModifier || key === "Tab" || key === "F11") return; // browser shortcuts
      else if (key === "Q" && event.shiftKey) app.commands.execute("deck:stop");
      else if (key in STEP_OFFSET_BY_KEY) presentation.moveBy(key === " " && event.shiftKey ? -1 : STEP_OFFSET_BY_KEY[key]);
      event.preventDefault();
    });
    addPresentationListener("contextmenu", (event) => event.stopPropagation());
    addPresentationListener("focusin", (event) => {
      event.stopPropagation();
      if (event.target.closest?.(".cm-editor")) event.target.blur();
    });
    addPresentationListener("click", (event) => {
      const arrow = event.target.closest("[class*=jp-deck-mod-direction]");
      if (!arrow) return;
      event.stopPropagation();
      presentation.moveBy(arrow.matches(".jp-deck-mod-direction-back") ? -1 : 1);
    });
    // Click coordinates on an explorer are correct only if its box has the image's aspect ratio.
    document.addEventListener("load", ({ target }) => {
      if (!target.matches?.("img.widget-image")) return;
      target.style.setProperty("--shape", target.naturalHeight / target.naturalWidth);
    }, true);
  }

  const plugin = { id: "workbook-slides:plugin", autoStart: true, activate };
  (window._JUPYTERLAB ??= {})["workbook-slides"] = {
    init() {},
    get: async () => () => ({ __esModule: true, default: plugin }),
  };
})();
