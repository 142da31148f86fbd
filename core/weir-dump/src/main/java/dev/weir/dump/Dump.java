package dev.weir.dump;

import dev.weir.dump.writer.Dumper;
import dev.weir.dump.writer.ProcessDump;
import dev.weir.tensor.Layout;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;

/**
 * Counts a program's steps, and keeps the tensors of the chosen ones for {@code weir diff}.
 *
 * {@snippet :
 * Dump dump = Dump.current();            // what `weir run --dump 1,2` asks for
 * dump.put("learning_rate", 0.1);
 * for (Batch batch : batches) {
 *   compute.launch(FORWARD, grid, x, y);
 *   compute.dump("y", y);                // does nothing unless this step is dumped
 *   dump.endStep();
 * }
 * }
 *
 * <p>Any thread may use it. A name that is used again in a step becomes {@code name#2}, and so on.
 * When the disk or the budget runs out it stops, with a warning on the {@code dev.weir.dump}
 * logger, and throws nothing.
 */
public sealed interface Dump extends AutoCloseable permits Dumper {
  /**
   * This process's own, which devices use unless they are given another. It keeps nothing unless
   * {@code weir run --dump} started the process, and is closed when the JVM shuts down.
   */
  static Dump current() {
    return ProcessDump.get();
  }

  /**
   * Starts a dump in a folder, which is made if need be. The ranks of one job may share it.
   *
   * @throws IOException if the folder holds an earlier run, which is never overwritten
   */
  static Dump open(Path folder, DumpOptions options) throws IOException {
    return Dumper.open(folder, options.settings);
  }

  /** The step that the program is in, counted from 1. */
  int step();

  /** Whether this step is being kept. */
  boolean isDumping();

  /**
   * Ends this step and begins the next. It does not wait: the step is marked as finished once the
   * streams have delivered its tensors.
   */
  void endStep();

  /**
   * Adds an item to {@code dump_info.json}, which is written when the first step ends.
   *
   * @param value a string, number or boolean, or a list or map of such
   * @throws IllegalStateException if the key has been set, or the first step is over
   */
  void put(String key, Object value);

  /** Keeps a tensor of the host's. It has been read when this returns. */
  void add(String name, Tensor tensor);

  /** The same for this rank's part of a tensor that is spread over a mesh. */
  void add(String name, Tensor tensor, Layout layout);

  /** Keeps a table with a row for each integer key. Tables are compared by key, not by position. */
  void addTable(String name, Tensor keys, Tensor rows);

  /** The same for this rank's part of a table. */
  void addTable(String name, Tensor keys, Tensor rows, Layout layout);

  /** Ends this step, and keeps nothing more. Closing again does nothing. */
  @Override
  void close();
}
