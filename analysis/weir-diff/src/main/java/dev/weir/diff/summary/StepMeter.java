package dev.weir.diff.summary;

import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.format.TensorFileReader;
import dev.weir.dump.format.IndexEntry;
import dev.weir.dump.format.Overview;
import dev.weir.tensor.data.Scalar;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.Summarizer;
import dev.weir.tensor.data.Summary;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Measures a dumped step's tensors. It reads elements only for what the index does not say. */
final class StepMeter {
  private final Path folder;
  private final Map<String, StoredTensor> opened = new HashMap<>();

  StepMeter(Path folder) {
    this.folder = folder;
  }

  /** Null for integers, and for statistics that lack the figures. */
  @Nullable Overview overviewOf(IndexEntry entry) throws IOException {
    if (entry.type().isIntegral()) {
      return null;
    }
    if (entry.overview() != null) {
      return entry.overview();
    }
    Summary summary = summaryOf(entry);
    Double norm = summary.norm();
    Summary.NonFinite nonFinite = summary.nonFinite();
    return norm == null || nonFinite == null ? null : new Overview(norm, nonFinite);
  }

  /** The mean of its finite elements, if that is known. */
  @Nullable Double meanOf(IndexEntry entry) throws IOException {
    Scalar sum = summaryOf(entry).sum();
    long length = entry.shape().stream().reduce(1L, (a, b) -> a * b);
    return sum == null || length == 0 ? null : sum.real() / length;
  }

  private Summary summaryOf(IndexEntry entry) throws IOException {
    String name = entry.file();
    if (name == null) {
      return Objects.requireNonNull(entry.statistics());
    }
    Path file = folder.resolve(name);
    if (!opened.containsKey(entry.name())) {
      for (TensorFileContents.FileTensor member : TensorFileReader.read(file).tensors()) {
        if (member instanceof TensorFileContents.SupportedTensor supported) {
          opened.put(supported.name(), supported.tensor());
        }
      }
    }
    StoredTensor tensor = opened.get(entry.name());
    if (tensor == null) {
      throw new MalformedFileException(file, "lacks `" + entry.name() + "`, which its index lists");
    }
    return Summarizer.of(tensor, null, _ -> {});
  }
}
