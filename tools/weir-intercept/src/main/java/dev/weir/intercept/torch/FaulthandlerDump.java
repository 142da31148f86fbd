package dev.weir.intercept.torch;

import dev.weir.results.check.RankStack.Frame;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads what Python's {@code faulthandler} writes of one process's threads, and keeps the frames
 * that tell a user where the program was.
 *
 * @param mainThread its id, as the dump has it
 * @param sourceRoot the folder to which the program's files are shown as relative
 * @param stdlib the folder of Python's library
 * @param framework the folders of PyTorch, and of commands such as {@code torchrun}
 * @param hook the folder of Weir's own package
 */
record FaulthandlerDump(
    String mainThread, String sourceRoot, String stdlib, List<String> framework, String hook) {
  private static final Pattern THREAD = Pattern.compile("(?:Current t|T)hread (0x\\p{XDigit}+).*");
  private static final Pattern FRAME = Pattern.compile("  File \"(.*)\", line (\\S+) in (.*)");
  private static final Pattern ESCAPE =
      Pattern.compile("\\\\(x[0-9a-f]{2}|(u|U000[0-9a-f]|U0010)[0-9a-f]{4})");

  /** Private functions and decorators, whose names do not say what the program called. */
  private static final Pattern PLUMBING =
      Pattern.compile("_(?!_.*__$).*|<.*>|wrapp.*|inner|decorate_.*");

  /**
   * The main thread's frames, and then those of each other thread that is in the program's code.
   * Empty if the text has no thread.
   */
  List<List<Frame>> threadsIn(String dump) {
    Map<String, List<Frame>> byId = parse(dump);
    if (byId.isEmpty()) {
      return List.of();
    }
    var threads = new ArrayList<List<Frame>>();
    threads.add(shorten(Objects.requireNonNullElse(byId.remove(mainThread), List.of())));
    // The dump lists the newest thread first. Packages have idle threads, such as tqdm's monitor.
    List.copyOf(byId.values()).reversed().stream()
        .filter(frames -> frames.stream().anyMatch(Frame::isProgramsOwn))
        .map(FaulthandlerDump::shorten)
        .forEach(threads::add);
    return threads;
  }

  /** Whether the text has reached the main thread, which comes last. */
  boolean hasMainThread(String dump) {
    return dump.contains(mainThread) && dump.endsWith("\n");
  }

  /** A second signal appends a second dump, which is ignored. */
  private Map<String, List<Frame>> parse(String dump) {
    var byId = new LinkedHashMap<String, List<Frame>>();
    List<Frame> frames = new ArrayList<>();
    for (String line : dump.lines().toList()) {
      Matcher thread = THREAD.matcher(line);
      Matcher frame = FRAME.matcher(line);
      if (thread.matches()) {
        frames = new ArrayList<>();
        byId.putIfAbsent(thread.group(1), frames);
      } else if (frame.matches()) {
        String file = unescape(frame.group(1));
        if (!isWeirs(file)) {
          String site = displayPath(file) + ":" + frame.group(2);
          frames.add(new Frame(unescape(frame.group(3)), site, isFramework(file)));
        } else if (frame.group(3).equals("__torch_dispatch__")) {
          // These only hand an operator back to PyTorch, and would not be there without the hook.
          frames.removeIf(each -> each.framework() && each.function().equals("__call__"));
        }
      }
    }
    return byId;
  }

  /**
   * Of the framework's frames it keeps two at most: the innermost, and the function that the
   * program called.
   */
  private static List<Frame> shorten(List<Frame> frames) {
    List<Frame> called = frames.stream().takeWhile(Frame::framework).toList();
    var kept = new ArrayList<>(called.stream().limit(1).toList());
    called.reversed().stream()
        .filter(frame -> !PLUMBING.matcher(frame.function()).matches())
        .findFirst()
        .filter(entry -> !kept.contains(entry) && called.size() < frames.size())
        .ifPresent(kept::add);
    frames.stream().filter(frame -> !frame.framework()).forEach(kept::add);
    return kept;
  }

  /** The hook is started by a file beside its package. */
  private boolean isWeirs(String file) {
    return isUnder(hook, file)
        || file.equals(hook.substring(0, hook.lastIndexOf('/') + 1) + "sitecustomize.py");
  }

  private boolean isFramework(String file) {
    return file.startsWith("<frozen ")
        || (isUnder(stdlib, file) && !file.substring(stdlib.length()).contains("-packages/"))
        || framework.stream().anyMatch(folder -> isUnder(folder, file));
  }

  private String displayPath(String file) {
    String plain = file.replace("/./", "/");
    return isUnder(sourceRoot, plain) ? plain.substring(sourceRoot.length() + 1) : plain;
  }

  private static boolean isUnder(String folder, String file) {
    return file.startsWith(folder + "/");
  }

  /** The dump is in ASCII, with any other character escaped as in Python's source. */
  private static String unescape(String text) {
    return ESCAPE
        .matcher(text)
        .replaceAll(
            escape ->
                Matcher.quoteReplacement(
                    Character.toString(Integer.parseInt(escape.group().substring(2), 16))));
  }
}
