package dev.weir.intercept.opencl;

import dev.weir.base.rank.LauncherEnvironment;
import dev.weir.intercept.opencl.kernelargs.ArgumentAccessAnalysis;
import dev.weir.schedule.SchedulePlan;
import dev.weir.trace.process.ProcessTrace;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The ICD loader layer of {@code hooks/opencl}, as one run uses it. Safe for many threads. */
public final class OpenClHook {
  private static final String LIBRARY = "libweir-opencl.so";

  private final Path hooks = Path.of(System.getProperty("weir.hooks", "")).toAbsolutePath();
  private final RunContext context;
  private final boolean sites;
  private final boolean holding;
  private final @Nullable SchedulePlan plan;
  private @Nullable Notices notices;
  private @Nullable LoaderChoice loaders;
  private final List<Untraced> untraced = new ArrayList<>();

  /**
   * Sets how the layer is to work.
   *
   * @param sites whether it records where each call was made
   * @param holding whether commands run one at a time
   */
  public OpenClHook(ArgumentAccessAnalysis directions, boolean sites, boolean holding) {
    this(new RunContext(directions, BlockingWrites.AUTO), sites, holding, null);
  }

  private OpenClHook(
      RunContext context, boolean sites, boolean holding, @Nullable SchedulePlan plan) {
    this.plan = plan;
    this.context = context;
    this.sites = sites;
    this.holding = holding;
  }

  /** The same, with another rule for blocking writes. */
  public OpenClHook with(BlockingWrites rule) {
    return new OpenClHook(new RunContext(directions(), rule), sites, holding, plan);
  }

  /** The same for another run, with commands held back as a plan says. */
  public OpenClHook following(SchedulePlan schedule) {
    return new OpenClHook(
        new RunContext(directions(), context.blockingWrites()), sites, true, schedule);
  }

  /** What learns the directions of kernels' arguments for this run. */
  public ArgumentAccessAnalysis directions() {
    return context.directions();
  }

  /** What the run's processes have done so far that earns a note. */
  public Observations observations() {
    return context.observations();
  }

  /** Whether commands run one at a time. */
  public boolean isHolding() {
    return holding;
  }

  /** Why OpenCL programs cannot be traced, if they cannot. */
  public @Nullable String absence() {
    if (Files.isRegularFile(hooks.resolve(LIBRARY))) {
      return null;
    }
    try {
      return Files.readString(hooks.resolve("opencl.absent")).strip();
    } catch (IOException _) {
      return hooks.resolve(LIBRARY) + " is missing";
    }
  }

  /**
   * Turns it on, if it is there, for a program whose socket lies in a folder of the run's own. It
   * comes last in the list, which is nearest to the program.
   */
  public synchronized void addTo(Map<String, String> environment, Path socket) throws IOException {
    SchedulePlan.handOver(plan, environment);
    if (absence() != null) {
      return;
    }
    String library = listable(hooks.resolve(LIBRARY), socket);
    // An outer `weir run` has its own in both lists.
    environment.computeIfPresent(Loader.FILE_NAMES, (_, list) -> entries(list, false));
    String machine = Loader.read(library).map(Loader::machine).orElse("");
    loaders = LoaderChoice.of(environment, LoaderChoice.LINKER_CACHE, machine).orElse(null);
    if (loaders != null) {
      loaders.addTo(environment, socket.resolveSibling("loader"));
    }
    environment.merge(Loader.FILE_NAMES, library, (others, own) -> others + ":" + own);
    environment.computeIfPresent("OPENCL_LAYERS", (_, list) -> entries(list, false));
    environment.put(
        "WEIR_OPENCL_LAYERS",
        environment.merge("OPENCL_LAYERS", library, (others, own) -> others + ":" + own));
    // From its cache PyOpenCL would load binaries, whose kernels cannot be read.
    environment.putIfAbsent("PYOPENCL_NO_CACHE", "1");
    environment.compute("WEIR_OPENCL_NO_SITES", (_, _) -> sites ? null : "1");
    environment.compute(
        "WEIR_OPENCL_HOLD", (_, _) -> plan != null ? "shake" : holding ? "1" : null);
    environment.put(
        "WEIR_OPENCL_RANK_VARIABLES", String.join(" ", LauncherEnvironment.variables()));
    String run = environment.get(ProcessTrace.RUN_VARIABLE);
    if (run != null) {
      notices = notices == null ? Notices.in(Path.of(run)) : notices;
      environment.put("WEIR_OPENCL_NOTICES", notices.folder().resolve(notices.prefix()).toString());
    }
  }

  /** Takes away the drivers that the user's environment lists by name. */
  public static void removeListedDrivers(Map<String, String> environment) {
    environment.computeIfPresent(Loader.FILE_NAMES, (_, list) -> entries(list, true));
  }

  /** The recording that a connection's first line announces, or null if that is a trace's. */
  public @Nullable LayerSession accept(byte[] firstLine, SocketChannel channel) {
    Greeting greeting = Greeting.parse(firstLine);
    return greeting == null ? null : new LayerSession(greeting, channel, context, holding, plan);
  }

  /** The processes that have said so far that their calls are not recorded. */
  public synchronized List<Untraced> untraced() throws IOException {
    if (notices != null) {
      untraced.addAll(notices.collect());
    }
    return List.copyOf(untraced);
  }

  /** Which loader was put ahead of one with no layers, if any was. */
  public synchronized Optional<String> loaderReplacement() {
    Loader replacement = loaders == null ? null : loaders.replacement();
    return loaders == null || replacement == null
        ? Optional.empty()
        : Optional.of(
            "the OpenCL loader %s has no layers, so %s was put ahead of it"
                .formatted(loaders.layerless().file(), replacement.file()));
  }

  /** What is wrong with the loader on the library path, if it has no layers and no replacement. */
  public synchronized Optional<String> loaderFault() {
    return loaders == null || loaders.replacement() != null
        ? Optional.empty()
        : Optional.of(loaders.layerless().lack());
  }

  /**
   * A list cannot hold a path with a colon in it. Any other path is used as it is, so that the
   * layer still loads, and can say what is wrong, if the temporary folder is removed.
   */
  private static String listable(Path library, Path socket) throws IOException {
    if (!library.toString().contains(":")) {
      return library.toString();
    }
    Path link = socket.resolveSibling(LIBRARY);
    if (!Files.isSymbolicLink(link)) {
      Files.createSymbolicLink(link, library);
    }
    return link.toString();
  }

  /** A list's entries that are Weir's, or those that are not; null if there are none. */
  private static @Nullable String entries(String list, boolean weirs) {
    String kept =
        Stream.of(list.split(":", -1))
            .filter(entry -> !entry.isEmpty() && entry.endsWith("/" + LIBRARY) == weirs)
            .collect(Collectors.joining(":"));
    return kept.isEmpty() ? null : kept;
  }
}
