package dev.weir.diff.file;

import dev.weir.tensor.data.Storage;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.HashMap;
import java.util.List;

/** Finds the pickle and the storages in what {@code torch.save} writes. */
final class TorchFile {
  /** The number that a legacy file starts with, as a pickle has it in binary and in text. */
  private static final List<String> LEGACY_MAGIC =
      List.of("\u008a\nl\u00fc\u009cF\u00f9 j\u00a8P\u0019", "L119547037146038801333356L");

  private TorchFile() {}

  static boolean startsAsLegacy(String head) {
    return LEGACY_MAGIC.stream().anyMatch(head::contains);
  }

  /** Stored members' checksums are not verified: PyTorch can leave them out, and ignores them. */
  static Contents readZip(Zip.Member pickle, List<Zip.Member> members) throws IOException {
    String root = pickle.name().substring(0, pickle.name().indexOf('/') + 1);
    var storages = new HashMap<String, Storage>();
    ByteOrder order = ByteOrder.LITTLE_ENDIAN;
    for (Zip.Member member : members) {
      if (member.name().startsWith(root + "data/")) {
        storages.put(member.name().substring((root + "data/").length()), member.from(0, false));
      } else if (member.name().equals(root + "byteorder")) {
        try (InputStream in = member.open()) {
          boolean big = new String(in.readNBytes(3), StandardCharsets.US_ASCII).equals("big");
          order = big ? ByteOrder.BIG_ENDIAN : order;
        }
      }
    }
    try (InputStream in = pickle.open()) {
      Object saved = new Unpickler(new PickleInput(in, pickle.size())).load();
      return TorchWalk.of(saved, new TorchTensors(storages, order));
    }
  }

  /** After three pickles about the writer come the object, its storages' keys, and their bytes. */
  static Contents readLegacy(FileStorage file) throws IOException {
    try (InputStream stream = new BufferedInputStream(Files.newInputStream(file.file()))) {
      var in = new PickleInput(stream, file.size());
      for (int i = 0; i < 3; i++) {
        var _ = new Unpickler(in).load();
      }
      var unpickler = new Unpickler(in);
      Object saved = unpickler.load();
      var widths = new HashMap<String, Integer>();
      for (Pickled reference : unpickler.references) {
        TorchStorage.of(reference).ifPresent(each -> widths.put(each.key(), each.type().bytes()));
      }
      var storages = new HashMap<String, Storage>();
      for (Object key : Pickled.itemsOf(new Unpickler(in).load())) {
        Integer width = widths.get(key instanceof String text ? text : "");
        if (width == null) {
          throw new IllegalArgumentException("lists a storage that no tensor uses");
        }
        long count = in.number(Long.BYTES);
        long bytes = count < 0 || count > Long.MAX_VALUE / width ? Long.MAX_VALUE : count * width;
        storages.put((String) key, file.slice(in.position(), bytes));
        var _ = in.skip(bytes);
      }
      return TorchWalk.of(saved, new TorchTensors(storages, ByteOrder.LITTLE_ENDIAN));
    }
  }
}
