import { messageCount, readAhead } from "./data.js";
import { byId } from "./dom.js";
import { startFilterBar } from "./filter_bar.js";
import { startHeader } from "./header.js";
import { followAddress, startHistory } from "./history.js";
import { startInspector } from "./inspector.js";
import { startKeeping } from "./keeping.js";
import { startKeys } from "./keys.js";
import { keepFocus, startLayout } from "./layout.js";
import { startLog } from "./log.js";
import { startModeBar } from "./mode_bar.js";
import { startPeople } from "./people.js";
import { startQuestionList } from "./question_list.js";
import { startThreadList } from "./thread_list.js";
import { startTree } from "./tree.js";

byId("loading").remove();
byId(messageCount > 0 ? "app" : "empty").hidden = false;

if (messageCount > 0) {
  // First the state, so that nothing is drawn twice.
  startKeeping();
  followAddress();
  // Parts hear of a change in this order: first those that decide how much room the lists have.
  startLayout();
  startHeader();
  startFilterBar();
  startModeBar();
  startInspector();
  startLog();
  startTree();
  startThreadList();
  startQuestionList();
  startPeople();
  startKeys();
  keepFocus();
  startHistory();
  readAhead();
}
