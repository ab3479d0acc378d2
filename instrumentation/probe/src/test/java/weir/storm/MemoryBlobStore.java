package weir.storm;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.Map;
import java.util.TreeMap;
import javax.security.auth.Subject;
import org.apache.storm.blobstore.AtomicOutputStream;
import org.apache.storm.blobstore.BlobStoreAclHandler;
import org.apache.storm.blobstore.InputStreamWithMeta;
import org.apache.storm.blobstore.LocalFsBlobStore;
import org.apache.storm.generated.KeyAlreadyExistsException;
import org.apache.storm.generated.KeyNotFoundException;
import org.apache.storm.generated.ReadableBlobMeta;
import org.apache.storm.generated.SettableBlobMeta;
import org.apache.storm.utils.Utils;

/** Nimbus's blob store without its disk and ZooKeeper. It completes ACLs as the real one does. */
final class MemoryBlobStore extends LocalFsBlobStore {
  final Map<String, byte[]> contents = new TreeMap<>();
  final Map<String, SettableBlobMeta> metas = new TreeMap<>();
  int writes;

  /** Unless null, reads fail with it. */
  RuntimeException fault;

  @Override
  public AtomicOutputStream createBlob(String key, SettableBlobMeta meta, Subject who)
      throws KeyAlreadyExistsException {
    if (contents.containsKey(key)) {
      throw new KeyAlreadyExistsException(key);
    }
    int all = BlobStoreAclHandler.READ | BlobStoreAclHandler.WRITE | BlobStoreAclHandler.ADMIN;
    new BlobStoreAclHandler(Utils.readDefaultConfig())
        .normalizeSettableBlobMeta(key, meta, who, all);
    metas.put(key, meta);
    ByteArrayOutputStream content = new ByteArrayOutputStream();
    return new AtomicOutputStream() {
      @Override
      public void write(int b) {
        content.write(b);
      }

      @Override
      public void close() {
        writes++;
        contents.put(key, content.toByteArray());
      }

      @Override
      public void cancel() {
        content.reset();
      }
    };
  }

  @Override
  public ReadableBlobMeta getBlobMeta(String key, Subject who) throws KeyNotFoundException {
    read(key);
    return new ReadableBlobMeta(metas.get(key), 1);
  }

  @Override
  public InputStreamWithMeta getBlob(String key, Subject who) throws KeyNotFoundException {
    byte[] content = read(key);
    ByteArrayInputStream in = new ByteArrayInputStream(content);
    return new InputStreamWithMeta() {
      @Override
      public int read() {
        return in.read();
      }

      @Override
      public long getVersion() {
        return 1;
      }

      @Override
      public long getFileLength() {
        return content.length;
      }
    };
  }

  @Override
  public void deleteBlob(String key, Subject who) {
    contents.remove(key);
    metas.remove(key);
  }

  @Override
  public Iterator<String> listKeys() {
    return new ArrayList<>(contents.keySet()).iterator();
  }

  private byte[] read(String key) throws KeyNotFoundException {
    if (fault != null) {
      throw fault;
    }
    if (!contents.containsKey(key)) {
      throw new KeyNotFoundException(key);
    }
    return contents.get(key);
  }
}
