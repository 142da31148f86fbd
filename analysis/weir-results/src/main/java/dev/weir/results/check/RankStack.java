package dev.weir.results.check;

import dev.weir.base.json.Json;
import dev.weir.base.json.JsonWriter.Members;
import java.util.List;

/**
 * Where one of a rank's processes was when its job failed or was stopped.
 *
 * @param threads the main thread's frames, and then those of each other thread that was in the
 *     program's code; innermost first
 */
public record RankStack(int rank, long pid, List<List<Frame>> threads) {
  /**
   * One call on a thread's stack.
   *
   * @param site such as {@code train.py:12}
   * @param framework whether it is in the language's library or the framework, which the program
   *     called
   */
  public record Frame(String function, String site, boolean framework) {
    /** Whether it is neither in the framework nor in any other installed package. */
    public boolean isProgramsOwn() {
      return !framework && !site.contains("-packages/");
    }

    private Members toJson() {
      return new Members()
          .put("function", function)
          .put("site", site)
          .putIfNotNull("framework", framework ? true : null);
    }

    private static Frame from(Json json) {
      return new Frame(
          json.get("function").string(),
          json.get("site").string(),
          Boolean.TRUE.equals(json.get("framework").value()));
    }
  }

  Members toJson() {
    return new Members()
        .put("rank", rank)
        .put("pid", pid)
        .put(
            "threads",
            threads.stream().map(frames -> frames.stream().map(Frame::toJson).toList()).toList());
  }

  static RankStack from(Json json) {
    return new RankStack(
        json.get("rank").intCount(),
        json.get("pid").count(),
        json.get("threads").items().stream()
            .map(thread -> thread.items().stream().map(Frame::from).toList())
            .toList());
  }
}
