package dev.weir.diff.testing;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.stream.Collectors;

/** Writes a run whose steps have a set-up. JSON is given with single quotes. */
public final class DescribedRun {
  private final Path run;
  private int step = 1;
  private int order;

  public DescribedRun(Path run) {
    this.run = run;
  }

  /** The field for a tensor that operators computed from others of step 1. */
  public static String lineage(String operators, String... sources) {
    return ",'lineage':{'operators':[%s],'sources':[%s]}"
        .formatted(
            operators.isEmpty() ? "" : "'" + operators + "'",
            Arrays.stream(sources)
                .map(name -> "{'step':1,'name':'" + name + "'}")
                .collect(Collectors.joining(",")));
  }

  public DescribedRun tensor(String name, String role, String module, float... values)
      throws IOException {
    return tensor(name, role, module, "", values);
  }

  public DescribedRun tensor(
      String name, String role, String module, String fields, float... values) throws IOException {
    byte[] header =
        json("{'%s':{'dtype':'F32','shape':[%d],'data_offsets':[0,%d]}}"
                .formatted(name, values.length, 4 * values.length))
            .getBytes(UTF_8);
    var bytes = ByteBuffer.allocate(8 + header.length + 4 * values.length).order(LITTLE_ENDIAN);
    bytes.putLong(header.length).put(header).asFloatBuffer().put(values);
    Files.write(folder().resolve(order + ".safetensors"), bytes.array());
    append(
        "{'order':%d,'name':'%s','dtype':'float32','shape':[%d],'file':'%d.safetensors','role':'%s','module':'%s'%s}"
            .formatted(order, name, values.length, order, role, module, fields));
    order++;
    return this;
  }

  /** Ends the step, with these fields in its set-up. */
  public DescribedRun endStep(String setupFields) throws IOException {
    String versions = setupFields.contains("'versions'") ? "" : "'versions':{'torch':'2'},";
    String fields = (versions + setupFields).replaceFirst(",$", "");
    Files.writeString(folder().resolve("setup.json"), json("{" + fields + "}"));
    append("{'end':'step'}");
    step++;
    order = 0;
    return this;
  }

  public Path path() {
    return run;
  }

  private Path folder() throws IOException {
    Path folder = Files.createDirectories(run.resolve("rank0/dump/step" + step));
    if (Files.notExists(folder.resolve("index.jsonl"))) {
      Files.writeString(folder.resolve("index.jsonl"), json("{'version':1}\n"));
    }
    return folder;
  }

  private void append(String line) throws IOException {
    Files.writeString(
        folder().resolve("index.jsonl"), json(line) + "\n", StandardOpenOption.APPEND);
  }

  private static String json(String text) {
    return text.replace('\'', '"');
  }
}
