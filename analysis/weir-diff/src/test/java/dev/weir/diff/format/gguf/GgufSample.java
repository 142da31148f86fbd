package dev.weir.diff.format.gguf;

import dev.weir.diff.testing.SampleFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Writes a little-endian GGUF file by hand. Bytes are held as strings with a char for each. */
final class GgufSample {
  static final int F32 = 0;
  static final int Q8_0 = 8;
  static final int Q8_1 = 9;
  static final int IQ2_XXS = 16;

  private final int version;
  private final List<String> keys = new ArrayList<>();
  private final List<String> tensors = new ArrayList<>();
  private String data = "";

  GgufSample(int version) {
    this.version = version;
  }

  static String number(long value, int bytes) {
    return SampleFiles.longs(value).substring(0, bytes);
  }

  GgufSample key(String name, int type, String value) {
    keys.add(string(name) + number(type, 4) + value);
    return this;
  }

  GgufSample key(String name, int value) {
    return key(name, 4, number(value, 4));
  }

  GgufSample split(int number, int count, int tensorsInAll) {
    return key("split.no", number - 1)
        .key("split.count", count)
        .key("split.tensors.count", tensorsInAll);
  }

  GgufSample floats(String name, float... values) {
    return tensor(name, F32, SampleFiles.floats(values), values.length);
  }

  /** Adds a tensor and its bytes. The sizes are in the file's order. */
  GgufSample tensor(String name, int type, String bytes, long... sizes) {
    data = padded(data);
    entry(name, type, data.length(), sizes);
    data += bytes;
    return this;
  }

  /** Adds a tensor to the header only. */
  GgufSample entry(String name, int type, long offset, long... sizes) {
    var entry = new StringBuilder(string(name) + number(sizes.length, 4));
    for (long size : sizes) {
      entry.append(count(size));
    }
    tensors.add(entry + number(type, 4) + number(offset, 8));
    return this;
  }

  String bytes() {
    String start = "GGUF" + number(version, 4) + count(tensors.size()) + count(keys.size());
    return padded(start + String.join("", keys) + String.join("", tensors)) + data;
  }

  Path write(Path file) throws IOException {
    return SampleFiles.write(file, bytes());
  }

  String string(String text) {
    return count(text.length()) + text;
  }

  private String count(long count) {
    return number(count, version == 1 ? 4 : 8);
  }

  private static String padded(String bytes) {
    return bytes + "\0".repeat(Math.floorMod(-bytes.length(), 32));
  }
}
