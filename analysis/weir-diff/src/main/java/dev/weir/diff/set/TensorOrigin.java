package dev.weir.diff.set;

import dev.weir.diff.file.ModelFormat;
import dev.weir.diff.file.TensorUse;
import java.nio.file.Path;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Where a tensor of a file comes from.
 *
 * @param file the file that holds it, or the one by which its checkpoint was opened
 * @param use what it is for as it is stored, before any dequantization
 * @param module the path of the module that uses it, if the file says so apart from its name
 * @param graphModules all the modules that its file's graph names
 * @param reused whether several operators of that graph read it
 */
public record TensorOrigin(
    Path file,
    ModelFormat format,
    TensorUse use,
    @Nullable String module,
    Set<String> graphModules,
    boolean reused) {}
