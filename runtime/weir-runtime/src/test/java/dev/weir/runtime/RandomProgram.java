package dev.weir.runtime;

import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.trace.StreamKind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;

/**
 * A random program on several streams of several models, with only the waits that it needs. It also
 * runs each command on plain arrays, in program order, and compares whatever it downloads.
 */
@SuppressWarnings("ArrayRecordComponent") // Its records are told apart by identity.
final class RandomProgram {
  private static final int STREAMS = 5;
  private static final int MOST_LIVE = 12;
  private static final int[] LENGTHS = {1, 16, 17, 64, 100, 256, 1_000};

  private static final Kernel MIX =
      Kernel.named("mix")
          .reads("in", INT32)
          .updates("out", INT32)
          .cpu(
              group -> {
                View in = group.buffer("in");
                View out = group.buffer("out");
                for (long i = group.from(0); i < group.to(0); i++) {
                  out.setInt(i, 31 * out.getInt(i) + in.getInt(i % in.length()));
                }
              })
          .build();

  /**
   * A stream, with vector clocks of its enqueued work and of what happens before its next command.
   */
  private record TrackedStream(
      int index, Model model, Stream stream, int[] enqueued, int[] position) {
    boolean inOrder() {
      return stream.options().kind() != StreamKind.UNORDERED;
    }

    boolean capturable() {
      return inOrder() && stream.options().kind() != StreamKind.DEFAULT;
    }
  }

  private record PastAccess(TrackedStream track, int epoch, boolean writes) {}

  private record Tensor(DeviceBuffer buffer, int[] serial, List<PastAccess> touches) {}

  private record Download(HostBuffer buffer, int[] expected) {}

  private final Device device;
  private final SplittableRandom random;
  private final List<TrackedStream> tracks = new ArrayList<>();
  private final List<Tensor> live = new ArrayList<>();
  private final List<Download> downloads = new ArrayList<>();
  private final int[] seenByHost = new int[STREAMS];

  RandomProgram(Device device, long seed) {
    this.device = device;
    random = new SplittableRandom(seed);
    device.streamPool().setSpread(random.nextInt(1, 4));
    // A limit makes segments small, so that the pool must often look beyond a stream's own blocks.
    device.memoryPool().setLimit(random.nextBoolean() ? 96 << 10 : 160 << 10);
    List<Model> models = List.of(device.model("a"), device.model("b"));
    for (int i = 0; i < STREAMS; i++) {
      StreamKind kind =
          random.nextInt(3) > 0 ? StreamKind.INDEPENDENT : pick(List.of(StreamKind.values()));
      Model model = pick(models);
      var options =
          StreamOptions.of(kind == StreamKind.DEFAULT && i > 0 ? StreamKind.BLOCKING : kind);
      tracks.add(
          new TrackedStream(
              i, model, model.stream("s" + i, options), new int[STREAMS], new int[STREAMS]));
    }
  }

  void run(int steps) {
    for (int i = 0; i < steps; i++) {
      step(pick(tracks));
    }
    List.copyOf(live).forEach(tensor -> download(pick(tracks), tensor));
    device.synchronize();
    for (Download download : downloads) {
      assertThat(download.buffer.toIntArray()).isEqualTo(download.expected);
    }
    live.forEach(tensor -> tensor.buffer.close());
  }

  private void step(TrackedStream track) {
    int choice = random.nextInt(100);
    if (live.size() < 2 || (choice < 25 && live.size() < MOST_LIVE)) {
      allocate(track);
    } else if (choice < 48) {
      free(track, live.remove(random.nextInt(live.size())));
    } else if (choice < 75) {
      mix(track);
    } else if (choice < 80) {
      download(track, pick(live));
    } else if (choice < 86) {
      await(track, pick(tracks));
    } else if (choice < 92) {
      track.stream.callback("dawdle", () -> LockSupport.parkNanos(300_000));
    } else if (choice < 94) {
      synchronize(track);
    } else if (choice < 95) {
      device.memoryPool().trim();
    } else if (choice < 98) {
      pick(tracks).stream.free(track.stream.allocate("unused", INT32, length()));
    } else {
      replay(track, pick(tracks));
    }
  }

  private void allocate(TrackedStream track) {
    int length = length();
    var tensor =
        new Tensor(
            random.nextInt(5) == 0
                ? track.model.buffer("x", INT32, length)
                : track.stream.allocate("x", INT32, length),
            new int[length],
            new ArrayList<>());
    int value = random.nextInt();
    touch(track, tensor, true);
    track.stream.fill(tensor.buffer, value);
    Arrays.fill(tensor.serial, value);
    launched(track);
    live.add(tensor);
  }

  private void free(TrackedStream track, Tensor tensor) {
    if (random.nextInt(4) == 0) {
      tensor.buffer.close();
      return;
    }
    for (PastAccess touch : tensor.touches) {
      if (!follows(track, touch) && random.nextInt(3) > 0) {
        tensor.buffer.recordStream(touch.track.stream);
      } else if (!follows(track, touch)) {
        tensor.buffer.recordStream(touch.track.stream);
        order(track, tensor, true);
        tensor.buffer.eraseStream(touch.track.stream);
      }
    }
    track.stream.free(tensor.buffer);
  }

  private void mix(TrackedStream track) {
    Tensor in = pick(live);
    Tensor out = pick(live);
    if (!in.equals(out)) {
      order(track, in, false);
      touch(track, out, true);
      touch(track, in, false);
      track.stream.launch(MIX, Grid.of(out.serial.length), in.buffer, out.buffer);
      mix(in.serial, out.serial);
      launched(track);
    }
  }

  private static void mix(int[] in, int[] out) {
    Arrays.setAll(out, i -> 31 * out[i] + in[i % in.length]);
  }

  /** Mixes a tensor with a copy of itself that a side branch makes, twice. */
  private void replay(TrackedStream track, TrackedStream other) {
    if (!track.capturable() || !other.capturable() || !other.model.equals(track.model)) {
      return;
    }
    Tensor tensor = pick(live);
    int length = tensor.serial.length;
    Stream main = track.stream;
    Stream side = other.stream;
    Graph graph =
        track.model.capture(
            "g",
            main,
            () -> {
              side.waitFor(main.record());
              var copy = side.allocate("copy", INT32, length);
              side.copy(tensor.buffer, copy);
              main.waitFor(side.record());
              main.launch(MIX, Grid.of(length), copy, tensor.buffer);
              main.free(copy);
            });
    touch(track, tensor, true);
    for (int i = 0; i < 2; i++) {
      main.replay(graph);
      mix(tensor.serial.clone(), tensor.serial);
    }
    launched(track);
    if (random.nextBoolean()) {
      graph.close();
    }
  }

  private void download(TrackedStream track, Tensor tensor) {
    HostBuffer host = track.model.hostBuffer("host", INT32, tensor.serial.length);
    touch(track, tensor, false);
    track.stream.copy(tensor.buffer, host);
    launched(track);
    if (random.nextInt(4) == 0) {
      host.close();
    } else {
      downloads.add(new Download(host, tensor.serial.clone()));
    }
  }

  /** Orders the stream's next command after those that it conflicts with, and notes its access. */
  private void touch(TrackedStream track, Tensor tensor, boolean writes) {
    order(track, tensor, writes);
    tensor.touches.add(new PastAccess(track, track.enqueued[track.index] + 1, writes));
  }

  private void order(TrackedStream track, Tensor tensor, boolean writes) {
    for (PastAccess touch : tensor.touches) {
      if ((writes || touch.writes) && !follows(track, touch)) {
        if (random.nextInt(10) == 0) {
          synchronize(touch.track);
        } else {
          await(track, touch.track);
        }
      }
    }
  }

  private boolean follows(TrackedStream track, PastAccess touch) {
    int index = touch.track.index;
    return touch.epoch <= Math.max(seenByHost[index], track.position[index]);
  }

  private void await(TrackedStream track, TrackedStream other) {
    try (Event event = other.stream.record()) {
      track.stream.waitFor(event);
    }
    join(track.position, other.enqueued);
    join(track.enqueued, other.enqueued);
  }

  private void synchronize(TrackedStream track) {
    track.stream.synchronize();
    join(seenByHost, track.enqueued);
  }

  private static void launched(TrackedStream track) {
    track.enqueued[track.index]++;
    if (track.inOrder()) {
      track.position[track.index]++;
    }
  }

  private static void join(int[] clock, int[] other) {
    Arrays.setAll(clock, i -> Math.max(clock[i], other[i]));
  }

  private int length() {
    return LENGTHS[random.nextInt(LENGTHS.length)];
  }

  private <T> T pick(List<T> items) {
    return items.get(random.nextInt(items.size()));
  }
}
