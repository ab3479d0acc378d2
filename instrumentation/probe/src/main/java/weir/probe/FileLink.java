package weir.probe;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.zip.CRC32;

/**
 * The link of a JVM without Unix sockets: a file in the sidecar's folder. Its lock is how the
 * kernel tells the sidecar whose it is.
 */
final class FileLink implements SidecarLink {
  private final Path folder;
  private Path file;
  private FileChannel channel;
  private Commands commands = new Commands();

  FileLink(String folder) {
    this.folder = Paths.get(folder);
  }

  @Override
  public boolean offer(Supplier<Message> report) throws IOException {
    try {
      if (channel == null) {
        create();
      } else if (!Files.exists(file, NOFOLLOW_LINKS)) {
        throw new IOException("the sidecar removed the report");
      }
      write(report.get().bytes());
      return listen();
    } catch (IOException failure) {
      close();
      throw failure;
    }
  }

  @Override
  public boolean listen() throws IOException {
    if (channel == null) {
      return false;
    }
    commands = new Commands();
    read(".steering");
    return read(".commands");
  }

  @Override
  public Commands commands() {
    return commands;
  }

  private void create() throws IOException {
    // Nobody else can list the folder, so the name keeps it from other tenants.
    file = folder.resolve(UUID.randomUUID() + ".report");
    channel = FileChannel.open(file, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
    if (channel.tryLock() == null) {
      throw new IOException("another process has locked the report");
    }
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-r--r--"));
  }

  private void write(byte[] body) throws IOException {
    byte[] greeting = SidecarLink.greeting();
    ByteBuffer whole = ByteBuffer.allocate(greeting.length + body.length + 2 * Integer.BYTES);
    whole.put(greeting).putInt(body.length).put(body);
    CRC32 sum = new CRC32();
    sum.update(whole.array(), 0, whole.position());
    whole.putInt((int) sum.getValue()).flip();
    while (whole.hasRemaining()) {
      if (channel.write(whole, whole.position()) == 0) {
        throw new IOException("the report cannot be written");
      }
    }
  }

  private boolean read(String suffix) throws IOException {
    Path path = Paths.get(file + suffix);
    if (!Files.isRegularFile(path, NOFOLLOW_LINKS)
        || !Files.getOwner(path, NOFOLLOW_LINKS).equals(Files.getOwner(folder))) {
      return false;
    }
    try (FileChannel orders = FileChannel.open(path, NOFOLLOW_LINKS)) {
      return commands.read(orders);
    }
  }

  @Override
  public void close() throws IOException {
    FileChannel open = channel;
    channel = null;
    if (open != null) {
      open.close();
      Files.deleteIfExists(file);
    }
  }
}
