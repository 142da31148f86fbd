package dev.weir.run.rank;

import dev.weir.run.posix.OpenFiles;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The variables by which each of a crew's ranks knows its place, its ports and its devices. */
public final class RankEnvironment {
  /** The most ranks on one machine. */
  public static final int MAX_RANKS = 1024;

  private static final String LOOPBACK = "127.0.0.1";

  /** A rank's socket, pipes and logs, and the trace of one process. */
  private static final int DESCRIPTORS_PER_RANK = 12;

  private final int ranks;
  private final DeviceSlices devices;
  private final List<String> ports = new ArrayList<>();

  /** The ports are free now, and all differ. Nothing listens on them. */
  public RankEnvironment(int ranks, DeviceSlices devices) throws IOException {
    this.ranks = ranks;
    this.devices = devices;
    allowDescriptorsFor(ranks);
    var held = new ArrayList<SocketChannel>();
    try {
      while (held.size() <= ranks) {
        held.add(SocketChannel.open(StandardProtocolFamily.INET));
        held.getLast().bind(new InetSocketAddress(InetAddress.ofLiteral(LOOPBACK), 0));
        ports.add(
            Integer.toString(((InetSocketAddress) held.getLast().getLocalAddress()).getPort()));
      }
    } catch (IOException failure) {
      throw new IOException(
          "no free port can be had on " + LOOPBACK + ": " + failure.getMessage(), failure);
    } finally {
      for (SocketChannel channel : held) {
        channel.close();
      }
    }
  }

  /** Raises Weir's limit on open files, if so many ranks need that. */
  public static void allowDescriptorsFor(int ranks) {
    OpenFiles.raiseLimitFor((long) ranks * DESCRIPTORS_PER_RANK);
  }

  /** How many there are. */
  public int ranks() {
    return ranks;
  }

  /** What the user should know of the devices. */
  public List<String> notes() {
    return devices.notes;
  }

  void addTo(Map<String, String> environment, int rank) {
    for (String name : List.of("RANK", "LOCAL_RANK", "RANK_ID", "CLOUD_TPU_TASK_ID")) {
      environment.put(name, Integer.toString(rank));
    }
    for (String name : List.of("WORLD_SIZE", "LOCAL_WORLD_SIZE", "RANK_SIZE")) {
      environment.put(name, Integer.toString(ranks));
    }
    environment.put("MASTER_ADDR", LOOPBACK);
    environment.put("MASTER_PORT", ports.getFirst());
    environment.put("WEIR_RANK_PORTS", String.join(",", ports.subList(1, ports.size())));
    // Under torchrun this makes PyTorch look for a store that only that launcher's ranks have.
    environment.remove("TORCHELASTIC_USE_AGENT_STORE");
    // Python would keep its last lines from a pipe, and lose them when it is stopped.
    environment.putIfAbsent("PYTHONUNBUFFERED", "1");
    environment.putAll(devices.of(rank));
  }
}
