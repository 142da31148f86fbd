package dev.weir.run.rank;

import dev.weir.base.rank.DeviceSlices;
import dev.weir.base.rank.RankVariables;
import dev.weir.run.posix.OpenFiles;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The environment of each rank that Weir starts: its number, its ports and its devices. */
public final class RankEnvironment {
  /** The most ranks on one machine. */
  public static final int MAX_RANKS = 1024;

  private static final String LOOPBACK = "127.0.0.1";

  /** A rank's socket, pipes and logs, and the trace of one process. */
  private static final int DESCRIPTORS_PER_RANK = 12;

  private final int ranks;
  private final DeviceSlices devices;
  private final RankVariables variables;

  /** Chooses ports that are free now and all differ. It does not listen on them. */
  public RankEnvironment(int ranks, DeviceSlices devices) throws IOException {
    this.ranks = ranks;
    this.devices = devices;
    allowDescriptorsFor(ranks);
    List<Integer> ports = findFreePorts(ranks + 1);
    variables = new RankVariables(LOOPBACK, ports.getFirst(), ports.subList(1, ports.size()));
  }

  private static List<Integer> findFreePorts(int count) throws IOException {
    var ports = new ArrayList<Integer>();
    var held = new ArrayList<SocketChannel>();
    try {
      while (held.size() < count) {
        held.add(SocketChannel.open(StandardProtocolFamily.INET));
        held.getLast().bind(new InetSocketAddress(InetAddress.ofLiteral(LOOPBACK), 0));
        ports.add(((InetSocketAddress) held.getLast().getLocalAddress()).getPort());
      }
      return ports;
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

  /** How many ranks there are. */
  public int ranks() {
    return ranks;
  }

  /** What the user should know about how the devices are divided. */
  public List<String> notes() {
    return devices.notes();
  }

  /** A remedy, if a rank whose output ends in these lines asked for a device outside its slice. */
  Optional<String> remedyFor(List<String> lastLines) {
    return devices.remedyFor(lastLines);
  }

  void addTo(Map<String, String> environment, int rank) {
    variables.addTo(environment, rank);
    environment.putAll(devices.of(rank));
  }
}
