// What the user can do with corrections of any kind: undo, download and load them.
import {
  isDamaged,
  isStored,
  nextRedo,
  nextUndo,
  onChangeInOtherTab,
  redoStep,
  takeStep,
  undoStep,
} from "./corrections.js";
import { authorOf } from "./data.js";
import { byId } from "./dom.js";
import { download } from "./download.js";
import { rebuild, reviewCount } from "./graph.js";
import { readDownload } from "./loading.js";
import { declineOffer, migrate, nextOffer } from "./migration.js";
import { amongQuestions, showing } from "./navigation.js";
import { verdictCount } from "./questions.js";
import { reviewing } from "./review.js";
import { state, update } from "./state.js";
import { cut, excerpt, isolated, plain } from "./text.js";
import { toast } from "./toast.js";
import { counted, number } from "./wording.js";

const NOT_KEPT = "This browser does not keep the corrections here. Download them before you leave.";
const UNREADABLE = "Some stored corrections are from a newer page, or damaged, and are left alone.";

let downloadedAt = 0;
let hasWarned = false;

/** Shows the page anew after a change to the corrections, and says what happened. */
export function announce(changes, words, gesture) {
  update({ ...changes, revision: state.revision + 1 }, gesture);
  if (isStored() || hasWarned) toast(words);
  else toast(NOT_KEPT, { warning: true });
  hasWarned ||= !isStored();
}

export function stepName({ name, changes: [{ position }] }) {
  if (!name.endsWith(" of")) return name;
  return `${name} ${plain(cut(authorOf(position), 30))}’s “${cut(excerpt(position), 40)}”`;
}

function travel({ step, changes }, verb) {
  rebuild();
  const { kind, position } = step.changes[0];
  const index = state.review?.queue.indexOf(position) ?? -1;
  const show = state.view === "questions" && kind === "question" ? amongQuestions : showing;
  const next = index < 0 ? show(position) : reviewing(state.review, index);
  const name = isolated(stepName(step));
  const isWhole = changes.length === step.changes.length;
  const words =
    changes.length === 0
      ? [`Not ${verb.toLowerCase()}: `, name, ". Another tab has changed it since."]
      : [`${verb}: `, name, isWhole ? "." : ", but for what another tab has changed since."];
  announce({ ...next, panel: state.panel }, words, "undo");
}

export function undo() {
  if (nextUndo()) travel(undoStep(), "Undone");
}

export function redo() {
  if (nextRedo()) travel(redoStep(), "Redone");
}

/** Such as "2 links and 1 question of yours". */
export function ownWork() {
  const questions = verdictCount() > 0 ? ` and ${counted(verdictCount(), "question")}` : "";
  return `${counted(reviewCount(), "link")}${questions} of yours`;
}

export function save() {
  const name = download();
  downloadedAt = state.revision;
  toast(`${name}: all messages, with ${ownWork()}.`);
}

export const chooseFile = () => byId("file").click();

async function load(file) {
  const name = isolated(cut(file.name, 80));
  const { changes, replaced, elsewhere, cause } = await readDownload(file).catch((error) => ({
    cause: error.message,
  }));
  if (cause) {
    toast([name, ` was not loaded: ${cause}. Nothing has changed.`], { warning: true });
    return;
  }
  const count = counted(changes.length, "correction");
  if (changes.length > 0) takeStep(`loading ${count}`, changes);
  rebuild();
  announce({}, [
    changes.length > 0 ? [`Loaded ${count} from `, name] : ["Nothing is new in ", name],
    replaced > 0 ? `, ${number(replaced)} in place of yours.` : ".",
    elsewhere > 0 && ` It has ${number(elsewhere)} more, of messages that this page lacks.`,
  ]);
}

export function answerOffer(isThisChat) {
  const { offer } = state;
  if (isThisChat) takeStep("taking over the corrections of 0.1.0", offer.changes);
  else declineOffer(offer);
  rebuild();
  const count = counted(offer.changes.length, "correction");
  announce(
    { offer: nextOffer() },
    isThisChat ? `Took over ${count}.` : "They stay where they are.",
  );
}

function listenForFiles() {
  byId("file").addEventListener("change", ({ target }) => {
    if (target.files.length > 0) load(target.files[0]);
    target.value = ""; // or the same file could not be chosen twice
  });
  addEventListener("dragover", (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
  addEventListener("drop", (event) => {
    if (event.dataTransfer.files.length === 0) return;
    event.preventDefault();
    load(event.dataTransfer.files[0]);
  });
}

export function startKeeping() {
  const migration = migrate();
  if (migration.count > 0) rebuild();
  if (isDamaged || !migration.isReadable) toast(UNREADABLE, { warning: true });
  update({ offer: nextOffer() });
  listenForFiles();
  onChangeInOtherTab(() => {
    rebuild();
    update({ revision: state.revision + 1 });
  });
  addEventListener("beforeunload", (event) => {
    const hasNew = nextUndo() !== undefined && downloadedAt !== state.revision;
    if (hasNew && !isStored()) event.preventDefault();
  });
}
