package dev.weir.intercept.symbol;

import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Turns one process's return addresses into the frames that its author would recognise. */
public final class Symbolizer implements AutoCloseable {
  /**
   * A range of code in memory.
   *
   * @param bias what is added to the addresses in the file
   */
  public record Loaded(String file, long bias, long start, long end) {}

  /** A line of a source file. */
  public record Line(String file, int number) {}

  private static final int MOST_FRAMES = 8;

  /** Of the frames before the first that has a line, the first ones and the last are kept. */
  private static final int MOST_LEADING = 3;

  private static final Pattern PLUMBING =
      Pattern.compile(".*/lib(weir-opencl|OpenCL(-\\p{XDigit}+)?)\\.so[.0-9]*");
  private static final Pattern C_LIBRARY =
      Pattern.compile(".*/(libc|libpthread|ld|ld-(linux|musl)[-\\w]*)(-[.0-9]+)?\\.so[.0-9]*");

  /** Wrappers and standard libraries, whose lines are not the caller's to change. */
  private static final Pattern WRAPPER =
      Pattern.compile(
          "/usr/(local/)?include/.*|.*/CL/(opencl|cl2?)\\.hpp|.*/(site|dist)-packages/(pyopencl|pytools)/.*|<.*>|");

  /** PyOpenCL's compiled module, and the folder into which the package is installed. */
  private static final Pattern PYOPENCL = Pattern.compile("(.*)/pyopencl/_cl\\.[^/]*so");

  private final NavigableMap<Long, Loaded> ranges = new TreeMap<>();
  private final LoadedModules shared;
  private final Map<String, LoadedModule> binaries = new HashMap<>();
  private final List<String> wrapperFolders = new ArrayList<>();
  private String folder = "";

  /** Starts with nothing loaded. */
  public Symbolizer(LoadedModules shared) {
    this.shared = shared;
  }

  /** Takes the working directory, and all the code that is loaded now. */
  public void load(String workingDirectory, List<Loaded> loaded) {
    folder = workingDirectory;
    ranges.clear();
    wrapperFolders.clear();
    for (Loaded range : loaded) {
      ranges.put(range.start, range);
      Matcher module = PYOPENCL.matcher(range.file);
      if (module.matches()) {
        wrapperFolders.add(module.group(1) + "/pyopencl/");
        wrapperFolders.add(module.group(1) + "/pytools/");
      }
    }
  }

  /** The frames of a stack, innermost first; those of the script, if the caller is running one. */
  public List<String> frames(long[] returnAddresses, List<Line> script) {
    List<String> lines = spell(script);
    if (!lines.isEmpty()) {
      return lines.subList(0, Math.min(lines.size(), MOST_FRAMES));
    }
    var frames = new ArrayList<String>();
    boolean sawLine = false;
    boolean afterLibrary = false;
    for (int i = 0; i < returnAddresses.length && (!sawLine || frames.size() < MOST_FRAMES); i++) {
      // The call is just before the address to which it returns.
      long address = returnAddresses[i] - 1;
      Map.Entry<Long, Loaded> below = ranges.floorEntry(address);
      Loaded range = below == null || address >= below.getValue().end ? null : below.getValue();
      boolean entryPoint = afterLibrary && i == returnAddresses.length - 1;
      afterLibrary = range != null && C_LIBRARY.matcher(range.file).matches();
      if (range == null || afterLibrary || entryPoint || PLUMBING.matcher(range.file).matches()) {
        continue;
      }
      LoadedModule binary = binaries.computeIfAbsent(absolute(range.file), shared::acquire);
      List<Line> found = binary.lines(address - range.bias);
      if (found.isEmpty()) {
        frames.add(binary.symbol(address - range.bias));
        continue;
      }
      lines = spell(found);
      if (!sawLine && !lines.isEmpty() && frames.size() > MOST_LEADING) {
        frames.subList(MOST_LEADING - 1, frames.size() - 1).clear();
      }
      sawLine |= !lines.isEmpty();
      frames.addAll(lines);
    }
    return frames.subList(0, Math.min(frames.size(), MOST_FRAMES));
  }

  @Override
  public void close() {
    binaries.values().forEach(shared::release);
    binaries.clear();
  }

  private List<String> spell(List<Line> lines) {
    return lines.stream()
        .filter(line -> !WRAPPER.matcher(line.file).matches())
        .filter(line -> wrapperFolders.stream().noneMatch(line.file::startsWith))
        .map(line -> shorten(line.file) + ":" + line.number)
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
