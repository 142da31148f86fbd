package dev.weir.run.opencl;

import dev.weir.run.direction.Directions;
import dev.weir.runtime.shake.Plan;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The ICD loader layer of {@code hooks/opencl}, as one run uses it. Safe for many threads. */
public final class Layer {
  private static final String LIBRARY = "libweir-opencl.so";
  private static final Pattern GREETING = Pattern.compile("weir-opencl ([0-9]{1,18}) (\\w+|-)\n");

  private final Path hooks = Path.of(System.getProperty("weir.hooks", "")).toAbsolutePath();
  private final Directions directions;
  private final boolean sites;
  private final boolean holding;
  private final @Nullable Plan plan;

  /**
   * Sets how the layer is to work.
   *
   * @param sites whether it records where each call was made
   * @param holding whether commands run one at a time
   */
  public Layer(Directions directions, boolean sites, boolean holding) {
    this(directions, sites, holding, null);
  }

  private Layer(Directions directions, boolean sites, boolean holding, @Nullable Plan plan) {
    this.plan = plan;
    this.directions = directions;
    this.sites = sites;
    this.holding = holding;
  }

  /** The same, with commands held back as a plan says. */
  public Layer following(Plan schedule) {
    return new Layer(directions, sites, true, schedule);
  }

  /** What learns the directions of kernels' arguments for this run. */
  public Directions directions() {
    return directions;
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
  public void addTo(Map<String, String> environment, Path socket) throws IOException {
    Plan.handOver(plan, environment);
    if (absence() != null) {
      return;
    }
    // The list cannot hold a path with a colon in it, as Weir's own may be.
    Path link = socket.resolveSibling(LIBRARY);
    if (!Files.isSymbolicLink(link)) {
      Files.createSymbolicLink(link, hooks.resolve(LIBRARY));
    }
    var layers =
        new ArrayList<>(List.of(environment.getOrDefault("OPENCL_LAYERS", "").split(":", -1)));
    // An outer `weir run` has its own there.
    layers.removeIf(layer -> layer.isEmpty() || layer.endsWith("/" + LIBRARY));
    layers.add(link.toString());
    environment.put("OPENCL_LAYERS", String.join(":", layers));
    environment.put("WEIR_OPENCL_LAYERS", String.join(":", layers));
    // From its cache PyOpenCL would load binaries, whose kernels cannot be read.
    environment.putIfAbsent("PYOPENCL_NO_CACHE", "1");
    environment.compute("WEIR_OPENCL_NO_SITES", (_, _) -> sites ? null : "1");
    environment.compute("WEIR_OPENCL_HOLD", (_, _) -> holding ? "1" : null);
  }

  /** The recording that a connection's first line announces, or null if that is a trace's. */
  public @Nullable Recording accept(byte[] firstLine, SocketChannel channel) throws IOException {
    Matcher greeting = GREETING.matcher(new String(firstLine, StandardCharsets.ISO_8859_1));
    return greeting.matches()
        ? new Recording(
            Long.parseLong(greeting.group(1)),
            Path.of(channel.getLocalAddress() + "-" + greeting.group(2)),
            channel,
            directions,
            holding,
            plan)
        : null;
  }
}
