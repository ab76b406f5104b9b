-- The sample ledger in format 1. Every later release must open it, so it never changes.
BEGIN TRANSACTION;
CREATE TABLE carbon_columns (
        table_name TEXT NOT NULL, identity TEXT NOT NULL, name TEXT NOT NULL, type TEXT NOT NULL,
        position BIGINT NOT NULL, PRIMARY KEY (table_name, identity)
    );
INSERT INTO "carbon_columns" VALUES('carbon_undecoded','slot','slot','integer',0);
INSERT INTO "carbon_columns" VALUES('carbon_undecoded','signature','signature','text',1);
INSERT INTO "carbon_columns" VALUES('carbon_undecoded','path','path','text',2);
INSERT INTO "carbon_columns" VALUES('carbon_undecoded','ordinal','ordinal','integer',3);
INSERT INTO "carbon_columns" VALUES('carbon_undecoded','tx_index','tx_index','integer',4);
INSERT INTO "carbon_columns" VALUES('carbon_undecoded','block_time','block_time','integer',5);
INSERT INTO "carbon_columns" VALUES('carbon_undecoded','fee_payer','fee_payer','text',6);
INSERT INTO "carbon_columns" VALUES('carbon_undecoded','failed','failed','bool',7);
INSERT INTO "carbon_columns" VALUES('carbon_undecoded','fit','fit','text',8);
INSERT INTO "carbon_columns" VALUES('carbon_undecoded','program','program','text',9);
INSERT INTO "carbon_columns" VALUES('carbon_undecoded','name','name','text',10);
INSERT INTO "carbon_columns" VALUES('carbon_undecoded','reason','reason','text',11);
INSERT INTO "carbon_columns" VALUES('carbon_undecoded','via','via','text',12);
INSERT INTO "carbon_columns" VALUES('carbon_undecoded','duplicate','duplicate','bool',13);
INSERT INTO "carbon_columns" VALUES('carbon_undecoded','raw_data','raw_data','bytes',14);
INSERT INTO "carbon_columns" VALUES('carbon_undecoded','raw_accounts','raw_accounts','json',15);
INSERT INTO "carbon_columns" VALUES('carbon_truncated_logs','slot','slot','integer',0);
INSERT INTO "carbon_columns" VALUES('carbon_truncated_logs','signature','signature','text',1);
INSERT INTO "carbon_columns" VALUES('carbon_truncated_logs','path','path','text',2);
INSERT INTO "carbon_columns" VALUES('carbon_truncated_logs','ordinal','ordinal','integer',3);
INSERT INTO "carbon_columns" VALUES('carbon_truncated_logs','tx_index','tx_index','integer',4);
INSERT INTO "carbon_columns" VALUES('carbon_truncated_logs','block_time','block_time','integer',5);
INSERT INTO "carbon_columns" VALUES('carbon_truncated_logs','fee_payer','fee_payer','text',6);
INSERT INTO "carbon_columns" VALUES('carbon_truncated_logs','failed','failed','bool',7);
INSERT INTO "carbon_columns" VALUES('carbon_truncated_logs','fit','fit','text',8);
INSERT INTO "carbon_columns" VALUES('carbon_truncated_logs','program','program','text',9);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_create_pool','slot','slot','integer',0);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_create_pool','signature','signature','text',1);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_create_pool','path','path','text',2);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_create_pool','ordinal','ordinal','integer',3);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_create_pool','tx_index','tx_index','integer',4);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_create_pool','block_time','block_time','integer',5);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_create_pool','fee_payer','fee_payer','text',6);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_create_pool','failed','failed','bool',7);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_create_pool','fit','fit','text',8);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_create_pool','arg text 0 name','name','text',9);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_create_pool','account text 0 pool','pool','text',10);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_create_pool','account text 0 trader','trader','text',11);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_create_pool','remaining_accounts','remaining_accounts','json',12);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_create_pool','raw_data','raw_data','bytes',13);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_create_pool','raw_accounts','raw_accounts','json',14);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_swap','slot','slot','integer',0);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_swap','signature','signature','text',1);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_swap','path','path','text',2);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_swap','ordinal','ordinal','integer',3);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_swap','tx_index','tx_index','integer',4);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_swap','block_time','block_time','integer',5);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_swap','fee_payer','fee_payer','text',6);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_swap','failed','failed','bool',7);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_swap','fit','fit','text',8);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_swap','arg decimal20 0 amountin','amount_in','decimal20',9);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_swap','arg decimal20 0 minamountout','min_amount_out','decimal20',10);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_swap','arg integer 0 feetier','fee_tier','integer',11);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_swap','account text 0 pool','pool','text',12);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_swap','account text 0 trader','trader','text',13);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_swap','remaining_accounts','remaining_accounts','json',14);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_swap','raw_data','raw_data','bytes',15);
INSERT INTO "carbon_columns" VALUES('sample_dex_ix_swap','raw_accounts','raw_accounts','json',16);
INSERT INTO "carbon_columns" VALUES('sample_dex_event_trade','slot','slot','integer',0);
INSERT INTO "carbon_columns" VALUES('sample_dex_event_trade','signature','signature','text',1);
INSERT INTO "carbon_columns" VALUES('sample_dex_event_trade','path','path','text',2);
INSERT INTO "carbon_columns" VALUES('sample_dex_event_trade','ordinal','ordinal','integer',3);
INSERT INTO "carbon_columns" VALUES('sample_dex_event_trade','tx_index','tx_index','integer',4);
INSERT INTO "carbon_columns" VALUES('sample_dex_event_trade','block_time','block_time','integer',5);
INSERT INTO "carbon_columns" VALUES('sample_dex_event_trade','fee_payer','fee_payer','text',6);
INSERT INTO "carbon_columns" VALUES('sample_dex_event_trade','failed','failed','bool',7);
INSERT INTO "carbon_columns" VALUES('sample_dex_event_trade','fit','fit','text',8);
INSERT INTO "carbon_columns" VALUES('sample_dex_event_trade','arg text 0 pool','pool','text',9);
INSERT INTO "carbon_columns" VALUES('sample_dex_event_trade','arg decimal20 0 amountin','amount_in','decimal20',10);
INSERT INTO "carbon_columns" VALUES('sample_dex_event_trade','arg decimal20 0 amountout','amount_out','decimal20',11);
INSERT INTO "carbon_columns" VALUES('sample_dex_event_trade','via','via','text',12);
INSERT INTO "carbon_columns" VALUES('sample_dex_event_trade','duplicate','duplicate','bool',13);
INSERT INTO "carbon_columns" VALUES('sample_dex_event_trade','raw_data','raw_data','bytes',14);
CREATE TABLE carbon_commits (writer TEXT PRIMARY KEY, number BIGINT NOT NULL, committed_at BIGINT NOT NULL);
CREATE TABLE carbon_cursors (
        name TEXT PRIMARY KEY, first_slot BIGINT, root_slot BIGINT, root_hash TEXT,
        unfinalized TEXT NOT NULL, fingerprint TEXT NOT NULL, fence BIGINT NOT NULL,
        chain_tip BIGINT, committed_at BIGINT, base_slot BIGINT, base_hash TEXT, end_slot BIGINT
    );
CREATE TABLE carbon_format (version BIGINT NOT NULL);
INSERT INTO "carbon_format" VALUES(1);
CREATE TABLE carbon_loose_slots (slot BIGINT PRIMARY KEY);
INSERT INTO "carbon_loose_slots" VALUES(100);
INSERT INTO "carbon_loose_slots" VALUES(101);
INSERT INTO "carbon_loose_slots" VALUES(103);
CREATE TABLE carbon_snapshots (program TEXT PRIMARY KEY, slot BIGINT NOT NULL);
CREATE TABLE carbon_tables (
        identity TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, program TEXT, key_length BIGINT NOT NULL,
        view_name TEXT
    );
INSERT INTO "carbon_tables" VALUES('carbon_undecoded','carbon_undecoded',NULL,4,NULL);
INSERT INTO "carbon_tables" VALUES('carbon_truncated_logs','carbon_truncated_logs',NULL,4,NULL);
INSERT INTO "carbon_tables" VALUES('Samp1eDex1111111111111111111111111111111111 instruction createpool','sample_dex_ix_create_pool','Samp1eDex1111111111111111111111111111111111',4,NULL);
INSERT INTO "carbon_tables" VALUES('Samp1eDex1111111111111111111111111111111111 instruction swap','sample_dex_ix_swap','Samp1eDex1111111111111111111111111111111111',4,NULL);
INSERT INTO "carbon_tables" VALUES('Samp1eDex1111111111111111111111111111111111 event trade','sample_dex_event_trade','Samp1eDex1111111111111111111111111111111111',4,'sample_dex_event_trade_once');
CREATE TABLE "carbon_truncated_logs" ("slot" INTEGER, "signature" TEXT, "path" TEXT, "ordinal" INTEGER, "tx_index" INTEGER, "block_time" INTEGER, "fee_payer" TEXT, "failed" INTEGER, "fit" TEXT, "program" TEXT, PRIMARY KEY ("slot", "signature", "path", "ordinal"));
CREATE TABLE "carbon_undecoded" ("slot" INTEGER, "signature" TEXT, "path" TEXT, "ordinal" INTEGER, "tx_index" INTEGER, "block_time" INTEGER, "fee_payer" TEXT, "failed" INTEGER, "fit" TEXT, "program" TEXT, "name" TEXT, "reason" TEXT, "via" TEXT, "duplicate" INTEGER, "raw_data" BLOB, "raw_accounts" TEXT, PRIMARY KEY ("slot", "signature", "path", "ordinal"));
CREATE TABLE carbon_undo (
        cursor TEXT NOT NULL, slot BIGINT NOT NULL, position BIGINT NOT NULL, statements TEXT NOT NULL,
        PRIMARY KEY (cursor, slot, position)
    );
CREATE TABLE "sample_dex_event_trade" ("slot" INTEGER, "signature" TEXT, "path" TEXT, "ordinal" INTEGER, "tx_index" INTEGER, "block_time" INTEGER, "fee_payer" TEXT, "failed" INTEGER, "fit" TEXT, "pool" TEXT, "amount_in" , "amount_out" , "via" TEXT, "duplicate" INTEGER, "raw_data" BLOB, PRIMARY KEY ("slot", "signature", "path", "ordinal"));
INSERT INTO "sample_dex_event_trade" VALUES(100,'ArDE1zXCZW5ZQs3DABVcPnisLCwATXfqkSJtudKsDqAyvhrr3pAABEtwpRxUjAQDBc2Gzwrxn6NxmCTHsjkWnPK','0',1,1,1750000100,'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U',0,'exact','EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH',1000000,990000,'log',1,NULL);
INSERT INTO "sample_dex_event_trade" VALUES(100,'ArDE1zXCZW5ZQs3DABVcPnisLCwATXfqkSJtudKsDqAyvhrr3pAABEtwpRxUjAQDBc2Gzwrxn6NxmCTHsjkWnPK','0.0',0,1,1750000100,'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U',0,'exact','EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH',1000000,990000,'cpi',0,NULL);
INSERT INTO "sample_dex_event_trade" VALUES(101,'a2hRSCCMdxTp9m5SL9C4TFoXusVfQ2gTXn1XrdahVTMi2htDuNnm3D2rccbK1RqA5c262a9N2TBv52FLXtzipMo','0.0',1,0,1750000101,'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U',0,'exact','EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH',2000000,1980000,'log',1,NULL);
INSERT INTO "sample_dex_event_trade" VALUES(101,'a2hRSCCMdxTp9m5SL9C4TFoXusVfQ2gTXn1XrdahVTMi2htDuNnm3D2rccbK1RqA5c262a9N2TBv52FLXtzipMo','0.0.0',0,0,1750000101,'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U',0,'exact','EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH',2000000,1980000,'cpi',0,NULL);
INSERT INTO "sample_dex_event_trade" VALUES(101,'a2hRSCCMdxTp9m5SL9C4TFoXusVfQ2gTXn1XrdahVTMi2htDuNnm3D2rccbK1RqA5c262a9N2TBv52FLXtzipMo','0.1',1,0,1750000101,'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U',0,'exact','4GnNh6sqZcEgpqrnxYXECKEV5xQUuZuwvF993nP9U87C',1980000,1960200,'log',1,NULL);
INSERT INTO "sample_dex_event_trade" VALUES(101,'a2hRSCCMdxTp9m5SL9C4TFoXusVfQ2gTXn1XrdahVTMi2htDuNnm3D2rccbK1RqA5c262a9N2TBv52FLXtzipMo','0.1.0',0,0,1750000101,'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U',0,'exact','4GnNh6sqZcEgpqrnxYXECKEV5xQUuZuwvF993nP9U87C',1980000,1960200,'cpi',0,NULL);
INSERT INTO "sample_dex_event_trade" VALUES(103,'4tk4iSqc59vYS5bYBA32tt33AHUQJs2QpqWVzJf4MqRexHL5SQPArHK4C9q3aRVbePkLfzFHi4dLkjzEarrFHdJR','0',1,0,1750000103,'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U',0,'exact','EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH',500000,495000,'log',1,NULL);
INSERT INTO "sample_dex_event_trade" VALUES(103,'4tk4iSqc59vYS5bYBA32tt33AHUQJs2QpqWVzJf4MqRexHL5SQPArHK4C9q3aRVbePkLfzFHi4dLkjzEarrFHdJR','0.0',0,0,1750000103,'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U',0,'exact','EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH',500000,495000,'cpi',0,NULL);
INSERT INTO "sample_dex_event_trade" VALUES(103,'4tk4iSqc59vYS5bYBA32tt33AHUQJs2QpqWVzJf4MqRexHL5SQPArHK4C9q3aRVbePkLfzFHi4dLkjzEarrFHdJR','1',1,0,1750000103,'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U',0,'exact','EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH',500000,495000,'log',1,NULL);
INSERT INTO "sample_dex_event_trade" VALUES(103,'4tk4iSqc59vYS5bYBA32tt33AHUQJs2QpqWVzJf4MqRexHL5SQPArHK4C9q3aRVbePkLfzFHi4dLkjzEarrFHdJR','1.0',0,0,1750000103,'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U',0,'exact','EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH',500000,495000,'cpi',0,NULL);
INSERT INTO "sample_dex_event_trade" VALUES(103,'4SPL8eYK8D82GDWMbKctii2QotQCZzM4fBCHkcCKDzAH1EyDQah7wM2vWnqfF7zkLvjURALYCChQ6gqowoMoGYgr','0',1,1,1750000103,'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U',0,'exact','4GnNh6sqZcEgpqrnxYXECKEV5xQUuZuwvF993nP9U87C','18446744073709551615','18262276632972456084','log',1,NULL);
INSERT INTO "sample_dex_event_trade" VALUES(103,'4SPL8eYK8D82GDWMbKctii2QotQCZzM4fBCHkcCKDzAH1EyDQah7wM2vWnqfF7zkLvjURALYCChQ6gqowoMoGYgr','0.0',0,1,1750000103,'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U',0,'exact','4GnNh6sqZcEgpqrnxYXECKEV5xQUuZuwvF993nP9U87C','18446744073709551615','18262276632972456084','cpi',0,NULL);
CREATE TABLE "sample_dex_ix_create_pool" ("slot" INTEGER, "signature" TEXT, "path" TEXT, "ordinal" INTEGER, "tx_index" INTEGER, "block_time" INTEGER, "fee_payer" TEXT, "failed" INTEGER, "fit" TEXT, "name" TEXT, "pool" TEXT, "trader" TEXT, "remaining_accounts" TEXT, "raw_data" BLOB, "raw_accounts" TEXT, PRIMARY KEY ("slot", "signature", "path", "ordinal"));
INSERT INTO "sample_dex_ix_create_pool" VALUES(100,'2AwiSRXR3FywL237NMFmzPCry6D54iZ3PPxaTcWu7shdTrgcBt8d5G5NY31KkV6qHpGwMVLpR7kDUfnCMbWJYefD','0',0,0,1750000100,'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U',0,'exact','SOL-USDC','EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH','AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U','[]',NULL,NULL);
INSERT INTO "sample_dex_ix_create_pool" VALUES(100,'2AwiSRXR3FywL237NMFmzPCry6D54iZ3PPxaTcWu7shdTrgcBt8d5G5NY31KkV6qHpGwMVLpR7kDUfnCMbWJYefD','1',0,0,1750000100,'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U',0,'exact','BONK-USDC','4GnNh6sqZcEgpqrnxYXECKEV5xQUuZuwvF993nP9U87C','AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U','[]',NULL,NULL);
CREATE TABLE "sample_dex_ix_swap" ("slot" INTEGER, "signature" TEXT, "path" TEXT, "ordinal" INTEGER, "tx_index" INTEGER, "block_time" INTEGER, "fee_payer" TEXT, "failed" INTEGER, "fit" TEXT, "amount_in" , "min_amount_out" , "fee_tier" INTEGER, "pool" TEXT, "trader" TEXT, "remaining_accounts" TEXT, "raw_data" BLOB, "raw_accounts" TEXT, PRIMARY KEY ("slot", "signature", "path", "ordinal"));
INSERT INTO "sample_dex_ix_swap" VALUES(100,'ArDE1zXCZW5ZQs3DABVcPnisLCwATXfqkSJtudKsDqAyvhrr3pAABEtwpRxUjAQDBc2Gzwrxn6NxmCTHsjkWnPK','0',0,1,1750000100,'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U',0,'short',1000000,990000,NULL,'EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH','AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U','[]',X'737761705F5F5F5F40420F0000000000301B0F0000000000','["EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH","AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U"]');
INSERT INTO "sample_dex_ix_swap" VALUES(101,'a2hRSCCMdxTp9m5SL9C4TFoXusVfQ2gTXn1XrdahVTMi2htDuNnm3D2rccbK1RqA5c262a9N2TBv52FLXtzipMo','0.0',0,0,1750000101,'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U',0,'exact',2000000,1980000,5,'EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH','AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U','[]',NULL,NULL);
INSERT INTO "sample_dex_ix_swap" VALUES(101,'a2hRSCCMdxTp9m5SL9C4TFoXusVfQ2gTXn1XrdahVTMi2htDuNnm3D2rccbK1RqA5c262a9N2TBv52FLXtzipMo','0.1',0,0,1750000101,'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U',0,'exact',1980000,1960200,30,'4GnNh6sqZcEgpqrnxYXECKEV5xQUuZuwvF993nP9U87C','AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U','[]',NULL,NULL);
INSERT INTO "sample_dex_ix_swap" VALUES(103,'4tk4iSqc59vYS5bYBA32tt33AHUQJs2QpqWVzJf4MqRexHL5SQPArHK4C9q3aRVbePkLfzFHi4dLkjzEarrFHdJR','0',0,0,1750000103,'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U',0,'exact',500000,495000,5,'EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH','AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U','[]',NULL,NULL);
INSERT INTO "sample_dex_ix_swap" VALUES(103,'4tk4iSqc59vYS5bYBA32tt33AHUQJs2QpqWVzJf4MqRexHL5SQPArHK4C9q3aRVbePkLfzFHi4dLkjzEarrFHdJR','1',0,0,1750000103,'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U',0,'exact',500000,495000,5,'EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH','AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U','[]',NULL,NULL);
INSERT INTO "sample_dex_ix_swap" VALUES(103,'4SPL8eYK8D82GDWMbKctii2QotQCZzM4fBCHkcCKDzAH1EyDQah7wM2vWnqfF7zkLvjURALYCChQ6gqowoMoGYgr','0',0,1,1750000103,'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U',0,'exact','18446744073709551615','18262276632972456084',30,'4GnNh6sqZcEgpqrnxYXECKEV5xQUuZuwvF993nP9U87C','AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U','[]',NULL,NULL);
CREATE VIEW "sample_dex_event_trade_once" AS SELECT * FROM "sample_dex_event_trade" WHERE NOT duplicate;
COMMIT;
