# Every key of the first format. Files like this are in use, so it never changes.
version: 1
identities:
  - name: shop
    key: ${SHOP_KEY}
    ip: 198.51.100.7
    organisation: acme
    plan: pro
    environment: live
    sub-account: north
    attributes: {region: eu}
    headers: {X-Team: blog}
requests:
  - {method: POST, path: /v1/sms, headers: {X-Size: "{cost}"}, body: '{"to": [{cost*"a"}]}', refused: true}
