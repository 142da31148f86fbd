package dev.weir.diff.source;

import dev.weir.base.json.Json;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.format.TensorFileReader;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Provenance;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Reads a {@code precision_check} run of mxRec. */
final class MxRecReader {
  private static final String NUMBER = "([0-9]{1,9})";

  private final TensorCollector into;
  private final MxRecOrder order;

  private MxRecReader(TensorCollector into) {
    this.into = into;
    order = new MxRecOrder(into.set);
  }

  static boolean read(Path run, TensorCollector into) throws IOException {
    if (SortedListing.matching(run, "01dump_dataset|02dump_model|03dump_loss|04dump_op")
        .isEmpty()) {
      return false;
    }
    var reader = new MxRecReader(into);
    reader.readModels(run.resolve("02dump_model"));
    for (SortedListing.NameMatch file :
        SortedListing.matching(
            run.resolve("01dump_dataset"),
            "data_rank_" + NUMBER + "_batch_" + NUMBER + "_(.+)\\.npy")) {
      String name = "dataset/" + file.name().group(3);
      reader.order.add(
          name,
          MxRecOrder.Phase.BATCH,
          file.number(2),
          file.number(1),
          into.readSingleTensor(file.path(), name, file.number(2), file.number(1)),
          Provenance.NONE);
    }
    for (SortedListing.NameMatch file :
        SortedListing.matching(run.resolve("03dump_loss"), NUMBER + "_rank_loss\\.json")) {
      into.claims.claim(file.path());
      var _ =
          MalformedFileException.whileReading(
              file.path(), () -> reader.readLosses(Json.read(file.path()), file.number(1)));
    }
    into.claims.claim(run.resolve("dump_info.json"));
    new MxRecOperatorReader(into, reader.order, updateOps(run.resolve("dump_info.json")))
        .read(run.resolve("04dump_op"));
    return true;
  }

  private void readModels(Path folder) throws IOException {
    for (SortedListing.NameMatch index :
        SortedListing.matching(folder, "model(?:\\.ckpt)?-" + NUMBER + "\\.index")) {
      TensorFileContents contents = TensorFileReader.read(index.path());
      into.addSkipped(index.path(), contents, "model/", index.number(1), null);
      for (TensorFileContents.FileTensor member : contents.tensors()) {
        order.add(
            "model/" + member.name(),
            MxRecOrder.Phase.CHECKPOINT,
            index.number(1),
            null,
            TensorCollector.contentOf(index.path(), member),
            Provenance.NONE);
      }
    }
    for (SortedListing.NameMatch model :
        SortedListing.matching(folder, "sparse-model(?:\\.ckpt)?-" + NUMBER)) {
      into.claims.assignScope(model.path(), model.number(1), null, "sparse/");
      for (Path table : SortedListing.visible(model.path())) {
        var tableCollector = new TensorCollector(table);
        if (!SparseTableReader.read(table, tableCollector) && Files.isDirectory(table)) {
          throw new MalformedFileException(
              table, "is not a sparse table: it has no key/slice.data");
        }
        into.claims.claimAll(tableCollector.claims);
        for (TensorEntry entry : tableCollector.set.build().entries()) {
          String name = "sparse/" + SortedListing.nameOf(table) + "/" + entry.name();
          order.add(
              name,
              MxRecOrder.Phase.CHECKPOINT,
              model.number(1),
              entry.position().rank(),
              entry.content(),
              Provenance.NONE);
        }
      }
    }
  }

  /** A loss was a float32 before Python printed it, so it is compared as one. */
  private MxRecReader readLosses(Json losses, int rank) {
    losses
        .members()
        .forEach(
            (step, loss) -> {
              if (!step.matches(NUMBER)) {
                throw new IllegalArgumentException("`" + step + "` is not a step");
              }
              boolean several = loss.value() instanceof List<?>;
              List<Json> numbers = several ? loss.items() : List.of(loss);
              float[] values = new float[numbers.size()];
              for (int i = 0; i < values.length; i++) {
                values[i] = (float) numbers.get(i).number();
              }
              List<Long> shape = several ? List.of((long) values.length) : List.of();
              var tensor =
                  StoredTensor.inMemory(DataType.FLOAT32, shape, MemorySegment.ofArray(values));
              order.add(
                  "loss",
                  MxRecOrder.Phase.LOSS,
                  Integer.parseInt(step),
                  rank,
                  new TensorEntry.Elements(tensor, null),
                  Provenance.NONE);
            });
    return this;
  }

  /** The operators that update a table, in the form that their file names use. */
  private static Set<String> updateOps(Path info) throws IOException {
    var names = new HashSet<String>();
    if (!Files.exists(info)) {
      return names;
    }
    return MalformedFileException.whileReading(
        info,
        () -> {
          for (Json table : Json.read(info).get("dump_emb_op_info").members().values()) {
            table
                .get("update_grad")
                .strings()
                .forEach(name -> names.add(name.replaceAll("[/.]", "_")));
          }
          return names;
        });
  }
}
