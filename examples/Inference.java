// Serves a float16 transformer block to concurrent requests. docs/guides/serving-a-model.md walks
// through it.
//
//   ./weir run --strict examples/Inference.java [FOLDER]
//
// It reads block.safetensors and requests.safetensors from FOLDER, and writes answers.safetensors
// there. transformer_block.py makes such a folder. With no folder it makes up a block.

import static dev.weir.tensor.DataType.FLOAT16;
import static dev.weir.tensor.DataType.INT32;

import dev.weir.diff.TensorFiles;
import dev.weir.runtime.Device;
import dev.weir.runtime.DeviceBuffer;
import dev.weir.runtime.Graph;
import dev.weir.runtime.Grid;
import dev.weir.runtime.HostBuffer;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Model;
import dev.weir.runtime.Stream;
import dev.weir.runtime.View;
import dev.weir.runtime.WorkGroup;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.NullMarked;

/** PyTorch's {@code TransformerEncoderLayer}, with {@code norm_first}, behind a few lanes. */
@NullMarked
public final class Inference {
  private static final int TOKENS = 16;
  private static final int WIDTH = 64;
  private static final int HEADS = 4;
  private static final int HIDDEN = 256;
  private static final int LANES = 3;

  /** The shape of each layer's weight. Its bias has the first of these sizes. */
  private static final Map<String, List<Long>> LAYERS =
      Map.of(
          "norm1.", List.of((long) WIDTH),
          "self_attn.in_proj_", List.of(3L * WIDTH, (long) WIDTH),
          "self_attn.out_proj.", List.of((long) WIDTH, (long) WIDTH),
          "norm2.", List.of((long) WIDTH),
          "linear1.", List.of((long) HIDDEN, (long) WIDTH),
          "linear2.", List.of((long) WIDTH, (long) HIDDEN));

  private Inference() {}

  public static void main(String[] args) throws IOException, InterruptedException {
    if (args.length > 0) {
      serve(Path.of(args[0]));
      return;
    }
    Path folder = Files.createTempDirectory("inference");
    try {
      makeUpFiles(folder);
      serve(folder);
    } finally {
      for (String file : List.of("block", "requests", "answers")) {
        Files.deleteIfExists(folder.resolve(file + ".safetensors"));
      }
      Files.delete(folder);
    }
  }

  private static void serve(Path folder) throws IOException, InterruptedException {
    Map<String, Tensor> requests = TensorFiles.read(folder.resolve("requests.safetensors"));
    try (var device = Device.open();
        var model = device.model("encoder")) {
      var server = new Server(model, new Block(model, folder.resolve("block.safetensors")));

      var pending = new HashMap<String, CompletableFuture<Tensor>>();
      for (var request : requests.entrySet()) {
        pending.put(request.getKey(), server.infer(request.getValue()));
      }
      var answers = new TreeMap<String, Tensor>();
      pending.forEach((name, answer) -> answers.put(name, answer.join()));

      TensorFiles.write(folder.resolve("answers.safetensors"), answers);
      System.out.printf("answered %s requests on %s%n", answers.size(), device.name());
    }
  }

  private static void makeUpFiles(Path folder) throws IOException {
    var random = new SplittableRandom(1);
    var block = new TreeMap<String, Tensor>();
    new TreeMap<>(LAYERS)
        .forEach(
            (layer, shape) -> {
              block.put(layer + "weight", noise(random, shape));
              block.put(layer + "bias", noise(random, shape.subList(0, 1)));
            });
    var requests = new TreeMap<String, Tensor>();
    for (int i = 0; i < 24; i++) {
      requests.put("request" + i, noise(random, List.of((long) TOKENS, (long) WIDTH)));
    }
    TensorFiles.write(folder.resolve("block.safetensors"), block);
    TensorFiles.write(folder.resolve("requests.safetensors"), requests);
  }

  private static Tensor noise(SplittableRandom random, List<Long> shape) {
    long[] sizes = shape.stream().mapToLong(Long::longValue).toArray();
    long length = Arrays.stream(sizes).reduce(1, Math::multiplyExact);
    return Tensor.of(random.doubles(length, -0.2, 0.2).toArray(), sizes).to(FLOAT16);
  }

  /** Runs one request on each lane at a time. Any thread may call it. */
  private static final class Server {
    /** What one request needs to itself. The lanes share only the weights, which nothing writes. */
    private record Lane(Stream stream, HostBuffer input, HostBuffer output, Graph forward) {}

    private final BlockingQueue<Lane> idle = new ArrayBlockingQueue<>(LANES);

    Server(Model model, Block block) {
      for (int i = 0; i < LANES; i++) {
        var stream = model.stream("lane");
        var input = model.hostBuffer("input", FLOAT16, TOKENS * WIDTH);
        var output = model.hostBuffer("output", FLOAT16, TOKENS * WIDTH);
        Graph forward =
            model.capture("forward", stream, () -> block.forward(stream, input, output));
        idle.add(new Lane(stream, input, output, forward));
      }
    }

    /** Waits for an idle lane, but not for the answer. */
    CompletableFuture<Tensor> infer(Tensor tokens) throws InterruptedException {
      Lane lane = idle.take();
      try {
        lane.input.copyFrom(tokens);
        lane.stream.replay(lane.forward);
        return lane.stream
            .completion()
            .thenApply(_ -> lane.output.toTensor(TOKENS, WIDTH))
            .whenComplete((_, _) -> idle.add(lane))
            .copy(); // so that a caller who cancels does not keep the lane from being returned
      } catch (RuntimeException refused) {
        idle.add(lane);
        throw refused;
      }
    }
  }

  /** The weights on the device, and the kernel launches that apply them. */
  private static final class Block {
    private record Layer(DeviceBuffer weight, DeviceBuffer bias) {}

    private final Map<String, Layer> layers = new HashMap<>();

    Block(Model model, Path file) throws IOException {
      Map<String, Tensor> tensors = TensorFiles.read(file);
      try (var loader = model.stream("loader")) { // Closing it waits for the uploads.
        LAYERS.forEach(
            (layer, shape) ->
                layers.put(
                    layer,
                    new Layer(
                        load(model, loader, tensors, layer + "weight", shape),
                        load(model, loader, tensors, layer + "bias", shape.subList(0, 1)))));
      }
    }

    private static DeviceBuffer load(
        Model model, Stream loader, Map<String, Tensor> tensors, String name, List<Long> shape) {
      Tensor tensor = tensors.get(name);
      if (tensor == null || !tensor.shape().equals(shape)) {
        throw new IllegalArgumentException("the block needs " + name + " with the shape " + shape);
      }
      var buffer = model.buffer(name, FLOAT16, tensor.length());
      loader.upload(tensor, buffer);
      return buffer;
    }

    void forward(Stream stream, HostBuffer input, HostBuffer output) {
      var x = stream.allocate("x", FLOAT16, TOKENS * WIDTH);
      var normed = stream.allocate("normed", FLOAT16, TOKENS * WIDTH);
      var qkv = stream.allocate("qkv", FLOAT16, TOKENS * 3 * WIDTH);
      var attended = stream.allocate("attended", FLOAT16, TOKENS * WIDTH);
      var hidden = stream.allocate("hidden", FLOAT16, TOKENS * HIDDEN);
      var update = stream.allocate("update", FLOAT16, TOKENS * WIDTH);
      stream.copy(input, x);

      normalize(stream, "norm1.", x, normed);
      linear(stream, "self_attn.in_proj_", normed, qkv);
      stream.launch(Kernels.ATTEND, Grid.of(TOKENS, HEADS), qkv, attended);
      linear(stream, "self_attn.out_proj.", attended, update);
      stream.launch(Kernels.ADD, Grid.of(x.length()), x, update);

      normalize(stream, "norm2.", x, normed);
      linear(stream, "linear1.", normed, hidden);
      stream.launch(Kernels.RELU, Grid.of(hidden.length()), hidden);
      linear(stream, "linear2.", hidden, update);
      stream.launch(Kernels.ADD, Grid.of(x.length()), x, update);

      stream.copy(x, output);
      List.of(x, normed, qkv, attended, hidden, update).forEach(stream::free);
    }

    private void normalize(Stream stream, String name, DeviceBuffer in, DeviceBuffer out) {
      Layer layer = Objects.requireNonNull(layers.get(name));
      stream.launch(Kernels.NORM, Grid.of(TOKENS), in, layer.weight, layer.bias, out);
    }

    private void linear(Stream stream, String name, DeviceBuffer in, DeviceBuffer out) {
      Layer layer = Objects.requireNonNull(layers.get(name));
      Grid grid = Grid.of(layer.bias.length(), TOKENS);
      int inputs = (int) (in.length() / TOKENS);
      stream.launch(Kernels.LINEAR, grid, in, layer.weight, layer.bias, out, inputs);
    }
  }

  /** Plain kernels, which load and store float16 and compute in float32. */
  private static final class Kernels {
    private static final int HEAD = WIDTH / HEADS;
    private static final String SIZES =
        "-DTOKENS=%s -DWIDTH=%s -DHEAD=%s".formatted(TOKENS, WIDTH, HEAD);
    private static final String OPENCL =
"""
kernel void layer_norm(
    global const half* in, global const half* weight, global const half* bias, global half* out) {
  int row = get_global_id(0) * WIDTH;
  float mean = 0, variance = 0;
  for (int i = 0; i < WIDTH; i++) mean += vload_half(row + i, in) / WIDTH;
  for (int i = 0; i < WIDTH; i++) variance += pown(vload_half(row + i, in) - mean, 2) / WIDTH;
  for (int i = 0; i < WIDTH; i++) {
    float normed = (vload_half(row + i, in) - mean) / sqrt(variance + 1e-5f);
    vstore_half(normed * vload_half(i, weight) + vload_half(i, bias), row + i, out);
  }
}

kernel void linear(global const half* in, global const half* weight, global const half* bias,
    global half* out, int inputs) {
  int column = get_global_id(0), token = get_global_id(1);
  float sum = vload_half(column, bias);
  for (int i = 0; i < inputs; i++) {
    sum += vload_half(token * inputs + i, in) * vload_half(column * inputs + i, weight);
  }
  vstore_half(sum, token * get_global_size(0) + column, out);
}

kernel void attend(global const half* qkv, global half* out) {
  int token = get_global_id(0), head = get_global_id(1) * HEAD;
  float scores[TOKENS], largest = -INFINITY, total = 0;
  for (int other = 0; other < TOKENS; other++) {
    float dot = 0;
    for (int i = head; i < head + HEAD; i++) {
      dot += vload_half(3 * token * WIDTH + i, qkv) * vload_half((3 * other + 1) * WIDTH + i, qkv);
    }
    scores[other] = dot / sqrt((float) HEAD);
    largest = max(largest, scores[other]);
  }
  for (int other = 0; other < TOKENS; other++) {
    scores[other] = exp(scores[other] - largest);
    total += scores[other];
  }
  for (int i = head; i < head + HEAD; i++) {
    float sum = 0;
    for (int other = 0; other < TOKENS; other++) {
      sum += scores[other] * vload_half((3 * other + 2) * WIDTH + i, qkv);
    }
    vstore_half(sum / total, token * WIDTH + i, out);
  }
}

kernel void add(global half* x, global const half* update) {
  int i = get_global_id(0);
  vstore_half(vload_half(i, x) + vload_half(i, update), i, x);
}

kernel void relu(global half* x) {
  int i = get_global_id(0);
  vstore_half(max(vload_half(i, x), 0.0f), i, x);
}
""";

    static final Kernel NORM =
        Kernel.named("layer_norm")
            .reads("in", FLOAT16)
            .reads("weight", FLOAT16)
            .reads("bias", FLOAT16)
            .writes("out", FLOAT16)
            .cpu(Kernels::normalize)
            .opencl(OPENCL, "layer_norm", SIZES)
            .build();

    static final Kernel LINEAR =
        Kernel.named("linear")
            .reads("in", FLOAT16)
            .reads("weight", FLOAT16)
            .reads("bias", FLOAT16)
            .writes("out", FLOAT16)
            .scalar("inputs", INT32)
            .cpu(Kernels::linear)
            .opencl(OPENCL, "linear", SIZES)
            .build();

    static final Kernel ATTEND =
        Kernel.named("attend")
            .reads("qkv", FLOAT16)
            .writes("out", FLOAT16)
            .cpu(Kernels::attend)
            .opencl(OPENCL, "attend", SIZES)
            .build();

    static final Kernel ADD =
        Kernel.named("add")
            .updates("x", FLOAT16)
            .reads("update", FLOAT16)
            .cpu(Kernels::add)
            .opencl(OPENCL, "add", SIZES)
            .build();

    static final Kernel RELU =
        Kernel.named("relu")
            .updates("x", FLOAT16)
            .cpu(Kernels::relu)
            .opencl(OPENCL, "relu", SIZES)
            .build();

    private Kernels() {}

    private static void normalize(WorkGroup group) {
      View in = group.buffer("in");
      View weight = group.buffer("weight");
      View bias = group.buffer("bias");
      View out = group.buffer("out");
      for (long row = group.from(0) * WIDTH; row < group.to(0) * WIDTH; row += WIDTH) {
        float mean = 0;
        for (int i = 0; i < WIDTH; i++) {
          mean += in.getFloat(row + i) / WIDTH;
        }
        float variance = 0;
        for (int i = 0; i < WIDTH; i++) {
          float deviation = in.getFloat(row + i) - mean;
          variance += deviation * deviation / WIDTH;
        }
        for (int i = 0; i < WIDTH; i++) {
          float normed = (in.getFloat(row + i) - mean) / (float) Math.sqrt(variance + 1e-5f);
          out.setFloat(row + i, normed * weight.getFloat(i) + bias.getFloat(i));
        }
      }
    }

    private static void linear(WorkGroup group) {
      View in = group.buffer("in");
      View weight = group.buffer("weight");
      View bias = group.buffer("bias");
      View out = group.buffer("out");
      int inputs = group.getInt("inputs");
      for (long token = group.from(1); token < group.to(1); token++) {
        for (long column = group.from(0); column < group.to(0); column++) {
          float sum = dot(in, token * inputs, weight, column * inputs, inputs);
          out.setFloat(token * bias.length() + column, sum + bias.getFloat(column));
        }
      }
    }

    private static void attend(WorkGroup group) {
      for (long head = group.from(1); head < group.to(1); head++) {
        for (long token = group.from(0); token < group.to(0); token++) {
          attend(group.buffer("qkv"), group.buffer("out"), token, head * HEAD);
        }
      }
    }

    /** A token's row of {@code qkv} holds its query, its key and its value. */
    private static void attend(View qkv, View out, long token, long head) {
      float[] scores = new float[TOKENS];
      float largest = Float.NEGATIVE_INFINITY;
      for (int other = 0; other < TOKENS; other++) {
        float dot = dot(qkv, 3 * token * WIDTH + head, qkv, (3L * other + 1) * WIDTH + head, HEAD);
        scores[other] = dot / (float) Math.sqrt(HEAD);
        largest = Math.max(largest, scores[other]);
      }
      float total = 0;
      for (int other = 0; other < TOKENS; other++) {
        scores[other] = (float) Math.exp(scores[other] - largest);
        total += scores[other];
      }
      for (long i = head; i < head + HEAD; i++) {
        float sum = 0;
        for (int other = 0; other < TOKENS; other++) {
          sum += scores[other] * qkv.getFloat((3L * other + 2) * WIDTH + i);
        }
        out.setFloat(token * WIDTH + i, sum / total);
      }
    }

    private static void add(WorkGroup group) {
      View x = group.buffer("x");
      View update = group.buffer("update");
      for (long i = group.from(0); i < group.to(0); i++) {
        x.setFloat(i, x.getFloat(i) + update.getFloat(i));
      }
    }

    private static void relu(WorkGroup group) {
      View x = group.buffer("x");
      for (long i = group.from(0); i < group.to(0); i++) {
        x.setFloat(i, Math.max(x.getFloat(i), 0));
      }
    }

    private static float dot(View a, long aStart, View b, long bStart, int length) {
      float sum = 0;
      for (int i = 0; i < length; i++) {
        sum += a.getFloat(aStart + i) * b.getFloat(bStart + i);
      }
      return sum;
    }
  }
}
