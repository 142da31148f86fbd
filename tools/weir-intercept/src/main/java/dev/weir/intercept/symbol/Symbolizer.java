package dev.weir.intercept.symbol;

import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Turns one process's return addresses into call stacks of the program's own source lines. */
public final class Symbolizer implements AutoCloseable {
  private static final int MAX_FRAMES = 8;

  /** Of the frames before the first that has a line, the first ones and the last are kept. */
  private static final int MAX_LEADING = 3;

  private static final Pattern C_LIBRARY =
      Pattern.compile(".*/(libc|libpthread|ld|ld-(linux|musl)[-\\w]*)(-[.0-9]+)?\\.so[.0-9]*");

  /** System headers and generated code, whose lines the caller cannot change. */
  private static final Pattern SYSTEM_SOURCE = Pattern.compile("/usr/(local/)?include/.*|<.*>|");

  private final FrameFilter filter;
  private final NavigableMap<Long, CodeRange> ranges = new TreeMap<>();
  private final LoadedModules shared;
  private final Map<String, LoadedModule> modules = new HashMap<>();
  private final List<String> wrapperFolders = new ArrayList<>();
  private final JavaMethods javaMethods;
  private String folder = "";

  /** Starts with nothing loaded. */
  public Symbolizer(LoadedModules shared, FrameFilter filter) {
    this.filter = filter;
    this.shared = shared;
    javaMethods = new JavaMethods(filter);
  }

  /** Takes the working directory, and all the code that is loaded now. */
  public void load(String workingDirectory, List<CodeRange> loaded) {
    folder = workingDirectory;
    ranges.clear();
    wrapperFolders.clear();
    for (CodeRange range : loaded) {
      ranges.put(range.start(), range);
      wrapperFolders.addAll(filter.wrapperFolders(range.file()));
    }
  }

  /** Takes a method that later Java frames may name. */
  public void define(long id, JavaMethod method) {
    javaMethods.define(id, method);
  }

  /**
   * The frames of a stack, innermost first; those of Python, if the caller is running a script.
   * Java frames follow the native frames that have source lines, and replace those that have none.
   *
   * @param javaFrames a method's id and a location in it, for each frame
   */
  public List<String> frames(
      long[] returnAddresses, long[] javaFrames, List<FileLine> pythonFrames) {
    List<String> lines = format(pythonFrames);
    if (!lines.isEmpty()) {
      return lines.subList(0, Math.min(lines.size(), MAX_FRAMES));
    }
    List<String> javaLines = javaMethods.frames(javaFrames);
    return Stream.concat(
            nativeFrames(returnAddresses, javaLines.isEmpty()).stream(), javaLines.stream())
        .limit(MAX_FRAMES)
        .toList();
  }

  @Override
  public void close() {
    modules.values().forEach(shared::release);
    modules.clear();
  }

  private List<String> nativeFrames(long[] returnAddresses, boolean keepsSymbols) {
    var frames = new ArrayList<String>();
    boolean sawLine = false;
    boolean inCLibrary = false;
    for (int i = 0; i < returnAddresses.length && (!sawLine || frames.size() < MAX_FRAMES); i++) {
      // The call is just before the address to which it returns.
      long address = returnAddresses[i] - 1;
      Map.Entry<Long, CodeRange> below = ranges.floorEntry(address);
      CodeRange range =
          below == null || address >= below.getValue().end() ? null : below.getValue();
      boolean entryPoint = inCLibrary && i == returnAddresses.length - 1;
      inCLibrary = range != null && C_LIBRARY.matcher(range.file()).matches();
      if (range == null || inCLibrary || entryPoint || filter.isApiLibrary(range.file())) {
        continue;
      }
      LoadedModule module = modules.computeIfAbsent(absolute(range.file()), shared::acquire);
      List<FileLine> found = module.lines(address - range.bias());
      if (found.isEmpty()) {
        if (keepsSymbols) {
          frames.add(module.symbol(address - range.bias()));
        }
        continue;
      }
      List<String> lines = format(found);
      if (!sawLine && !lines.isEmpty() && frames.size() > MAX_LEADING) {
        frames.subList(MAX_LEADING - 1, frames.size() - 1).clear();
      }
      sawLine |= !lines.isEmpty();
      frames.addAll(lines);
    }
    return frames;
  }

  private List<String> format(List<FileLine> lines) {
    return lines.stream()
        .filter(line -> !SYSTEM_SOURCE.matcher(line.file()).matches())
        .filter(line -> !filter.isWrapperSource(line.file()))
        .filter(line -> wrapperFolders.stream().noneMatch(line.file()::startsWith))
        .map(line -> shorten(line.file()) + ":" + line.number())
        .toList();
  }

  private String absolute(String file) {
    return file.startsWith("/") ? file : folder + "/" + file;
  }

  /** A file under Weir's own working directory is named from there, where reports look for it. */
  private static String shorten(String file) {
    try {
      Path path = Path.of(file).normalize();
      Path here = Path.of("").toAbsolutePath();
      return (path.startsWith(here) && here.getNameCount() > 0 ? here.relativize(path) : path)
          .toString();
    } catch (InvalidPathException _) {
      return file;
    }
  }
}
