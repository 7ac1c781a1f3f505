//! Uploads to MinIO and Azurite, which check signatures and were written by others.

use aes::cipher::block_padding::Pkcs7;
use aes::cipher::{BlockDecrypt, BlockDecryptMut, KeyInit, KeyIvInit};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::transfers::{BY_CLIENT, BY_SERVER, Fixture, PART, content};
use crate::support::object_server::ObjectServer;

const MASTER_KEY: [u8; 16] = *b"the stage's key.";

impl ObjectServer {
    async fn read(&self, name: &str) -> (HeaderMap, Vec<u8>) {
        let url = self.greeting["read"].as_str().unwrap().replace("{}", name);
        let response = reqwest::Client::builder().no_proxy().build().unwrap().get(url).send().await.unwrap();
        assert_eq!(response.status(), 200);
        (response.headers().clone(), response.bytes().await.unwrap().into())
    }

    /// `headers` are the names of the digest and of `matdesc`. `envelope` gives the wrapped key and the IV.
    async fn assert_stores(&self, cloud: &str, headers: [&str; 2], envelope: fn(&HeaderMap) -> [String; 2]) {
        let (small, large) = (content(100), content(PART + 100));
        let files: [(&str, &[u8]); 3] = [("empty", b""), ("é a+b=1.csv", &small), ("large", &large)];
        let material = json!({ "queryStageMasterKey": STANDARD.encode(MASTER_KEY), "queryId": "q", "smkId": "12" });
        for (encryption, material) in [(BY_SERVER, Value::Null), (BY_CLIENT, material)] {
            let reply = json!({ "encryptionMaterial": material });
            let storage = json!({ "cloud": cloud, "stage_info": self.greeting["stage_info"], "reply": reply });
            Fixture::new(encryption, storage).await.upload(&files).await.unwrap();
            for (name, expected) in files {
                let (stored, mut bytes) = self.read(&name.replace('+', "%2B")).await;
                assert_eq!(text(&stored, headers[0]), STANDARD.encode(Sha256::digest(expected)));
                if encryption == BY_CLIENT {
                    let description: Value = serde_json::from_str(&text(&stored, headers[1])).unwrap();
                    assert_eq!(description, json!({ "queryId": "q", "smkId": "12", "keySize": "128" }));
                    bytes = decrypted(&bytes, envelope(&stored));
                }
                assert!(bytes == expected, "{name} differs");
            }
        }
    }

    async fn assert_refuses(&self, cloud: &str, credential: &str, spoil: fn(&str) -> String) {
        let mut info = self.greeting["stage_info"].clone();
        info["creds"][credential] = spoil(info["creds"][credential].as_str().unwrap()).into();
        let mut fixture = Fixture::new(BY_SERVER, json!({ "cloud": cloud, "stage_info": info })).await;
        let error = fixture.upload(&[("a", b"1")]).await.unwrap_err();
        assert!(error.message.contains("HTTP 403") && !error.message.contains("sig="), "{error}");
    }
}

fn text(headers: &HeaderMap, name: &str) -> String {
    headers[name].to_str().unwrap().to_owned()
}

fn decrypted(bytes: &[u8], envelope: [String; 2]) -> Vec<u8> {
    let [wrapped, iv] = envelope.map(|text| STANDARD.decode(text).unwrap());
    let key = aes::Aes128::new(&MASTER_KEY.into()).decrypt_padded_vec::<Pkcs7>(&wrapped).unwrap();
    cbc::Decryptor::<aes::Aes128>::new_from_slices(&key, &iv).unwrap().decrypt_padded_vec_mut::<Pkcs7>(bytes).unwrap()
}

#[tokio::test]
async fn minio_stores_what_snowflake_would_read() {
    let server = ObjectServer::minio();
    let envelope = |stored: &HeaderMap| ["x-amz-meta-x-amz-key", "x-amz-meta-x-amz-iv"].map(|name| text(stored, name));
    server.assert_stores("s3", ["x-amz-meta-sfc-digest", "x-amz-meta-x-amz-matdesc"], envelope).await;
    server.assert_refuses("s3", "AWS_SECRET_KEY", |key| format!("{key}x")).await;
}

#[tokio::test]
async fn azurite_stores_what_snowflake_would_read() {
    let server = ObjectServer::azurite();
    let envelope = |stored: &HeaderMap| {
        let data: Value = serde_json::from_str(&text(stored, "x-ms-meta-encryptiondata")).unwrap();
        [&data["WrappedContentKey"]["EncryptedKey"], &data["ContentEncryptionIV"]]
            .map(|each| each.as_str().unwrap().into())
    };
    server.assert_stores("azure", ["x-ms-meta-sfcdigest", "x-ms-meta-matdesc"], envelope).await;
    let (stored, bytes) = server.read("large").await;
    assert_eq!(text(&stored, "content-md5"), STANDARD.encode(<md5::Md5 as md5::Digest>::digest(bytes)));
    server.assert_refuses("azure", "AZURE_SAS_TOKEN", |sas| sas.replace("2999", "2998")).await;
}
