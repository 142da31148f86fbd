package dev.weir.diff.format.torch;

import dev.weir.base.text.Sha256;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.file.pickle.PickleBudget;
import dev.weir.diff.file.pickle.PickleValue;
import dev.weir.tensor.data.Storage;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Computes the {@link RawBytes} of an object in a pickle: a digest of its structure, and the
 * storages that it uses. The result does not depend on the object's position in the pickle, or on
 * its device.
 */
final class PickleDigest {
  private final TorchTensors tensors;
  private final PickleBudget budget;

  /**
   * The digests of objects that use no storage, and a placeholder for each object still being
   * digested.
   */
  private final Map<PickleValue, String> digests = new HashMap<>();

  PickleDigest(TorchTensors tensors, PickleBudget budget) {
    this.tensors = tensors;
    this.budget = budget;
  }

  RawBytes of(Object value) {
    var storages = new ArrayList<Storage>();
    return new RawBytes(describe(value, storages, 0), storages);
  }

  private String describe(Object value, List<Storage> storages, int depth) {
    budget.countVisit(depth);
    return switch (value) {
      case PickleValue object -> digest(object, storages, depth + 1);
      // numpy 2 renamed the module.
      case PickleValue.GlobalName(String module, String name) ->
          "name " + module.replace("numpy._core", "numpy.core") + " " + name;
      case PickleValue.Blob blob -> "bytes " + blob.digest();
      case String text -> "text " + text;
      case Number number -> "number " + number;
      case Boolean truth -> truth.toString();
      default -> "none";
    };
  }

  private String digest(PickleValue object, List<Storage> storages, int depth) {
    Optional<TorchStorage> stored = TorchStorage.of(object);
    if (stored.isPresent()) {
      TorchStorage storage = stored.get();
      storages.add(tensors.find(storage));
      return "storage %s %s %s %s"
          .formatted(storage.className(), storage.start(), storage.length(), tensors.order());
    }
    String earlier = digests.putIfAbsent(object, "itself");
    if (earlier != null) {
      return earlier;
    }
    int before = storages.size();
    MessageDigest sum = Sha256.newDigest();
    for (List<Object> group :
        List.of(
            List.of(object.callee, object.state), object.arguments, object.items, object.pairs)) {
      for (Object part : group) {
        String text = describe(part, storages, depth);
        budget.countText(text);
        sum.update((text.length() + ":" + text).getBytes(StandardCharsets.UTF_8));
      }
      sum.update((byte) ';');
    }
    String digest = "object " + HexFormat.of().formatHex(sum.digest());
    if (storages.size() == before) {
      digests.put(object, digest);
    } else {
      digests.remove(object);
    }
    return digest;
  }
}
