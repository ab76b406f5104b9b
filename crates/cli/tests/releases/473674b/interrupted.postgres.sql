SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.carbon_accounts (
    pubkey text NOT NULL COLLATE pg_catalog."C",
    slot bigint,
    program text COLLATE pg_catalog."C",
    table_name text COLLATE pg_catalog."C"
);
CREATE TABLE public.carbon_columns (
    table_name text NOT NULL,
    identity text NOT NULL,
    name text NOT NULL,
    type text NOT NULL,
    "position" bigint NOT NULL
);
CREATE TABLE public.carbon_commits (
    writer text NOT NULL,
    number bigint NOT NULL,
    committed_at bigint NOT NULL
);
CREATE TABLE public.carbon_cursors (
    name text NOT NULL,
    first_slot bigint,
    root_slot bigint,
    root_hash text,
    unfinalized text NOT NULL,
    fingerprint text NOT NULL,
    fence bigint NOT NULL,
    chain_tip bigint,
    committed_at bigint,
    base_slot bigint,
    base_hash text,
    end_slot bigint
);
CREATE TABLE public.carbon_format (
    version bigint NOT NULL
);
CREATE TABLE public.carbon_loose_slots (
    slot bigint NOT NULL
);
CREATE TABLE public.carbon_snapshots (
    program text NOT NULL,
    slot bigint NOT NULL
);
CREATE TABLE public.carbon_tables (
    identity text NOT NULL,
    name text NOT NULL,
    program text,
    key_length bigint NOT NULL,
    view_name text
);
CREATE TABLE public.carbon_truncated_logs (
    slot bigint NOT NULL,
    signature text NOT NULL COLLATE pg_catalog."C",
    path text NOT NULL COLLATE pg_catalog."C",
    ordinal bigint NOT NULL,
    tx_index bigint,
    block_time bigint,
    fee_payer text COLLATE pg_catalog."C",
    failed boolean,
    fit text COLLATE pg_catalog."C",
    program text COLLATE pg_catalog."C"
);
CREATE TABLE public.carbon_undecoded (
    slot bigint NOT NULL,
    signature text NOT NULL COLLATE pg_catalog."C",
    path text NOT NULL COLLATE pg_catalog."C",
    ordinal bigint NOT NULL,
    tx_index bigint,
    block_time bigint,
    fee_payer text COLLATE pg_catalog."C",
    failed boolean,
    fit text COLLATE pg_catalog."C",
    program text COLLATE pg_catalog."C",
    name text COLLATE pg_catalog."C",
    reason text COLLATE pg_catalog."C",
    via text COLLATE pg_catalog."C",
    duplicate boolean,
    raw_data bytea,
    raw_accounts jsonb
);
CREATE TABLE public.carbon_undecoded_accounts (
    pubkey text NOT NULL COLLATE pg_catalog."C",
    slot bigint,
    lamports numeric,
    fit text COLLATE pg_catalog."C",
    raw_data bytea,
    program text COLLATE pg_catalog."C",
    reason text COLLATE pg_catalog."C"
);
CREATE TABLE public.carbon_undo (
    cursor text NOT NULL,
    slot bigint NOT NULL,
    "position" bigint NOT NULL,
    statements text NOT NULL
);
CREATE TABLE public.sample_dex_account_pool (
    pubkey text NOT NULL COLLATE pg_catalog."C",
    slot bigint,
    lamports numeric,
    fit text COLLATE pg_catalog."C",
    raw_data bytea,
    value bigint
);
CREATE TABLE public.sample_dex_event_trade (
    slot bigint NOT NULL,
    signature text NOT NULL COLLATE pg_catalog."C",
    path text NOT NULL COLLATE pg_catalog."C",
    ordinal bigint NOT NULL,
    tx_index bigint,
    block_time bigint,
    fee_payer text COLLATE pg_catalog."C",
    failed boolean,
    fit text COLLATE pg_catalog."C",
    pool text COLLATE pg_catalog."C",
    amount_in numeric,
    amount_out numeric,
    via text COLLATE pg_catalog."C",
    duplicate boolean,
    raw_data bytea
);
CREATE VIEW public.sample_dex_event_trade_once AS
 SELECT sample_dex_event_trade.slot,
    sample_dex_event_trade.signature,
    sample_dex_event_trade.path,
    sample_dex_event_trade.ordinal,
    sample_dex_event_trade.tx_index,
    sample_dex_event_trade.block_time,
    sample_dex_event_trade.fee_payer,
    sample_dex_event_trade.failed,
    sample_dex_event_trade.fit,
    sample_dex_event_trade.pool,
    sample_dex_event_trade.amount_in,
    sample_dex_event_trade.amount_out,
    sample_dex_event_trade.via,
    sample_dex_event_trade.duplicate,
    sample_dex_event_trade.raw_data
   FROM public.sample_dex_event_trade
  WHERE (NOT sample_dex_event_trade.duplicate);
CREATE TABLE public.sample_dex_ix_create_pool (
    slot bigint NOT NULL,
    signature text NOT NULL COLLATE pg_catalog."C",
    path text NOT NULL COLLATE pg_catalog."C",
    ordinal bigint NOT NULL,
    tx_index bigint,
    block_time bigint,
    fee_payer text COLLATE pg_catalog."C",
    failed boolean,
    fit text COLLATE pg_catalog."C",
    name text COLLATE pg_catalog."C",
    pool text COLLATE pg_catalog."C",
    trader text COLLATE pg_catalog."C",
    remaining_accounts jsonb,
    raw_data bytea,
    raw_accounts jsonb
);
CREATE TABLE public.sample_dex_ix_swap (
    slot bigint NOT NULL,
    signature text NOT NULL COLLATE pg_catalog."C",
    path text NOT NULL COLLATE pg_catalog."C",
    ordinal bigint NOT NULL,
    tx_index bigint,
    block_time bigint,
    fee_payer text COLLATE pg_catalog."C",
    failed boolean,
    fit text COLLATE pg_catalog."C",
    amount_in numeric,
    min_amount_out numeric,
    fee_tier bigint,
    pool text COLLATE pg_catalog."C",
    trader text COLLATE pg_catalog."C",
    remaining_accounts jsonb,
    raw_data bytea,
    raw_accounts jsonb
);
INSERT INTO public.carbon_accounts VALUES ('48UTVdfmJax7bRvUZK4PwPYFmRz4PPU4PzJez1e26baD', 50, 'Samp1eDex1111111111111111111111111111111111', 'sample_dex_account_pool');
INSERT INTO public.carbon_accounts VALUES ('2fK7rWX3rVFaLu8t1j2CvvqH8AxYdwJesdgxYsVuxsj1', 52, 'Samp1eDex1111111111111111111111111111111111', 'sample_dex_account_pool');
INSERT INTO public.carbon_accounts VALUES ('EdqM52SpXCn5c1uozuvuH5o9Tcr41kYeCWz4Ymu6ngbt', 52, 'Samp1eDex1111111111111111111111111111111111', 'sample_dex_account_pool');
INSERT INTO public.carbon_accounts VALUES ('5Ba2vn7EcuaYvrhJBtUPZu8BYGFwNKjJwG8xFYskpme4', 53, NULL, NULL);
INSERT INTO public.carbon_columns VALUES ('carbon_undecoded', 'slot', 'slot', 'integer', 0);
INSERT INTO public.carbon_columns VALUES ('carbon_undecoded', 'signature', 'signature', 'text', 1);
INSERT INTO public.carbon_columns VALUES ('carbon_undecoded', 'path', 'path', 'text', 2);
INSERT INTO public.carbon_columns VALUES ('carbon_undecoded', 'ordinal', 'ordinal', 'integer', 3);
INSERT INTO public.carbon_columns VALUES ('carbon_undecoded', 'tx_index', 'tx_index', 'integer', 4);
INSERT INTO public.carbon_columns VALUES ('carbon_undecoded', 'block_time', 'block_time', 'integer', 5);
INSERT INTO public.carbon_columns VALUES ('carbon_undecoded', 'fee_payer', 'fee_payer', 'text', 6);
INSERT INTO public.carbon_columns VALUES ('carbon_undecoded', 'failed', 'failed', 'bool', 7);
INSERT INTO public.carbon_columns VALUES ('carbon_undecoded', 'fit', 'fit', 'text', 8);
INSERT INTO public.carbon_columns VALUES ('carbon_undecoded', 'program', 'program', 'text', 9);
INSERT INTO public.carbon_columns VALUES ('carbon_undecoded', 'name', 'name', 'text', 10);
INSERT INTO public.carbon_columns VALUES ('carbon_undecoded', 'reason', 'reason', 'text', 11);
INSERT INTO public.carbon_columns VALUES ('carbon_undecoded', 'via', 'via', 'text', 12);
INSERT INTO public.carbon_columns VALUES ('carbon_undecoded', 'duplicate', 'duplicate', 'bool', 13);
INSERT INTO public.carbon_columns VALUES ('carbon_undecoded', 'raw_data', 'raw_data', 'bytes', 14);
INSERT INTO public.carbon_columns VALUES ('carbon_undecoded', 'raw_accounts', 'raw_accounts', 'json', 15);
INSERT INTO public.carbon_columns VALUES ('carbon_truncated_logs', 'slot', 'slot', 'integer', 0);
INSERT INTO public.carbon_columns VALUES ('carbon_truncated_logs', 'signature', 'signature', 'text', 1);
INSERT INTO public.carbon_columns VALUES ('carbon_truncated_logs', 'path', 'path', 'text', 2);
INSERT INTO public.carbon_columns VALUES ('carbon_truncated_logs', 'ordinal', 'ordinal', 'integer', 3);
INSERT INTO public.carbon_columns VALUES ('carbon_truncated_logs', 'tx_index', 'tx_index', 'integer', 4);
INSERT INTO public.carbon_columns VALUES ('carbon_truncated_logs', 'block_time', 'block_time', 'integer', 5);
INSERT INTO public.carbon_columns VALUES ('carbon_truncated_logs', 'fee_payer', 'fee_payer', 'text', 6);
INSERT INTO public.carbon_columns VALUES ('carbon_truncated_logs', 'failed', 'failed', 'bool', 7);
INSERT INTO public.carbon_columns VALUES ('carbon_truncated_logs', 'fit', 'fit', 'text', 8);
INSERT INTO public.carbon_columns VALUES ('carbon_truncated_logs', 'program', 'program', 'text', 9);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_create_pool', 'slot', 'slot', 'integer', 0);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_create_pool', 'signature', 'signature', 'text', 1);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_create_pool', 'path', 'path', 'text', 2);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_create_pool', 'ordinal', 'ordinal', 'integer', 3);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_create_pool', 'tx_index', 'tx_index', 'integer', 4);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_create_pool', 'block_time', 'block_time', 'integer', 5);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_create_pool', 'fee_payer', 'fee_payer', 'text', 6);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_create_pool', 'failed', 'failed', 'bool', 7);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_create_pool', 'fit', 'fit', 'text', 8);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_create_pool', 'arg text 0 name', 'name', 'text', 9);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_create_pool', 'account text 0 pool', 'pool', 'text', 10);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_create_pool', 'account text 0 trader', 'trader', 'text', 11);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_create_pool', 'remaining_accounts', 'remaining_accounts', 'json', 12);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_create_pool', 'raw_data', 'raw_data', 'bytes', 13);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_create_pool', 'raw_accounts', 'raw_accounts', 'json', 14);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_swap', 'slot', 'slot', 'integer', 0);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_swap', 'signature', 'signature', 'text', 1);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_swap', 'path', 'path', 'text', 2);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_swap', 'ordinal', 'ordinal', 'integer', 3);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_swap', 'tx_index', 'tx_index', 'integer', 4);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_swap', 'block_time', 'block_time', 'integer', 5);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_swap', 'fee_payer', 'fee_payer', 'text', 6);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_swap', 'failed', 'failed', 'bool', 7);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_swap', 'fit', 'fit', 'text', 8);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_swap', 'arg decimal20 0 amountin', 'amount_in', 'decimal20', 9);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_swap', 'arg decimal20 0 minamountout', 'min_amount_out', 'decimal20', 10);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_swap', 'arg integer 0 feetier', 'fee_tier', 'integer', 11);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_swap', 'account text 0 pool', 'pool', 'text', 12);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_swap', 'account text 0 trader', 'trader', 'text', 13);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_swap', 'remaining_accounts', 'remaining_accounts', 'json', 14);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_swap', 'raw_data', 'raw_data', 'bytes', 15);
INSERT INTO public.carbon_columns VALUES ('sample_dex_ix_swap', 'raw_accounts', 'raw_accounts', 'json', 16);
INSERT INTO public.carbon_columns VALUES ('sample_dex_event_trade', 'slot', 'slot', 'integer', 0);
INSERT INTO public.carbon_columns VALUES ('sample_dex_event_trade', 'signature', 'signature', 'text', 1);
INSERT INTO public.carbon_columns VALUES ('sample_dex_event_trade', 'path', 'path', 'text', 2);
INSERT INTO public.carbon_columns VALUES ('sample_dex_event_trade', 'ordinal', 'ordinal', 'integer', 3);
INSERT INTO public.carbon_columns VALUES ('sample_dex_event_trade', 'tx_index', 'tx_index', 'integer', 4);
INSERT INTO public.carbon_columns VALUES ('sample_dex_event_trade', 'block_time', 'block_time', 'integer', 5);
INSERT INTO public.carbon_columns VALUES ('sample_dex_event_trade', 'fee_payer', 'fee_payer', 'text', 6);
INSERT INTO public.carbon_columns VALUES ('sample_dex_event_trade', 'failed', 'failed', 'bool', 7);
INSERT INTO public.carbon_columns VALUES ('sample_dex_event_trade', 'fit', 'fit', 'text', 8);
INSERT INTO public.carbon_columns VALUES ('sample_dex_event_trade', 'arg text 0 pool', 'pool', 'text', 9);
INSERT INTO public.carbon_columns VALUES ('sample_dex_event_trade', 'arg decimal20 0 amountin', 'amount_in', 'decimal20', 10);
INSERT INTO public.carbon_columns VALUES ('sample_dex_event_trade', 'arg decimal20 0 amountout', 'amount_out', 'decimal20', 11);
INSERT INTO public.carbon_columns VALUES ('sample_dex_event_trade', 'via', 'via', 'text', 12);
INSERT INTO public.carbon_columns VALUES ('sample_dex_event_trade', 'duplicate', 'duplicate', 'bool', 13);
INSERT INTO public.carbon_columns VALUES ('sample_dex_event_trade', 'raw_data', 'raw_data', 'bytes', 14);
INSERT INTO public.carbon_columns VALUES ('carbon_accounts', 'pubkey', 'pubkey', 'text', 0);
INSERT INTO public.carbon_columns VALUES ('carbon_accounts', 'slot', 'slot', 'integer', 1);
INSERT INTO public.carbon_columns VALUES ('carbon_accounts', 'program', 'program', 'text', 2);
INSERT INTO public.carbon_columns VALUES ('carbon_accounts', 'table_name', 'table_name', 'text', 3);
INSERT INTO public.carbon_columns VALUES ('carbon_undecoded_accounts', 'pubkey', 'pubkey', 'text', 0);
INSERT INTO public.carbon_columns VALUES ('carbon_undecoded_accounts', 'slot', 'slot', 'integer', 1);
INSERT INTO public.carbon_columns VALUES ('carbon_undecoded_accounts', 'lamports', 'lamports', 'decimal20', 2);
INSERT INTO public.carbon_columns VALUES ('carbon_undecoded_accounts', 'fit', 'fit', 'text', 3);
INSERT INTO public.carbon_columns VALUES ('carbon_undecoded_accounts', 'raw_data', 'raw_data', 'bytes', 4);
INSERT INTO public.carbon_columns VALUES ('carbon_undecoded_accounts', 'program', 'program', 'text', 5);
INSERT INTO public.carbon_columns VALUES ('carbon_undecoded_accounts', 'reason', 'reason', 'text', 6);
INSERT INTO public.carbon_columns VALUES ('sample_dex_account_pool', 'pubkey', 'pubkey', 'text', 0);
INSERT INTO public.carbon_columns VALUES ('sample_dex_account_pool', 'slot', 'slot', 'integer', 1);
INSERT INTO public.carbon_columns VALUES ('sample_dex_account_pool', 'lamports', 'lamports', 'decimal20', 2);
INSERT INTO public.carbon_columns VALUES ('sample_dex_account_pool', 'fit', 'fit', 'text', 3);
INSERT INTO public.carbon_columns VALUES ('sample_dex_account_pool', 'raw_data', 'raw_data', 'bytes', 4);
INSERT INTO public.carbon_columns VALUES ('sample_dex_account_pool', 'arg integer 0 value', 'value', 'integer', 5);
INSERT INTO public.carbon_commits VALUES ('76114476-16d4-43ac-8c2d-4a38ebad57d0', 2, 1798320433);
INSERT INTO public.carbon_commits VALUES ('fe8c3581-fb54-4f96-9367-0dfeaa5fb681', 2, 1798320433);
INSERT INTO public.carbon_commits VALUES ('e738bfaf-2e7f-4488-908d-cbc4ab709850', 2, 1798320434);
INSERT INTO public.carbon_commits VALUES ('d32b0bdd-181f-4d45-a7ea-6ff94dff91ee', 2, 1798320435);
INSERT INTO public.carbon_commits VALUES ('afe97ff7-5cad-4995-9f7b-6620840c3d73', 3, 1798320442);
INSERT INTO public.carbon_cursors VALUES ('blocks-1+shard-11-20', 11, 13, 'D5R4zw8TJgub5MtJ8RXdt9L9ctdWRFnCsTsyVpDLci3P', '[]', '["program Samp1eDex1111111111111111111111111111111111","slots *","vote transactions"]', 5, 50, 1798320434, 10, 'B97dLepZueHuZrWCZAJNbCmYGbmvvM9Uq3yaFbzAF7gs', NULL);
INSERT INTO public.carbon_cursors VALUES ('blocks-1', 1, 10, 'B97dLepZueHuZrWCZAJNbCmYGbmvvM9Uq3yaFbzAF7gs', '[]', '["program Samp1eDex1111111111111111111111111111111111","slots *","vote transactions"]', 1, NULL, 1798320434, 0, '3a9mX1Uyeu1Z4QjTtvLQf52u7hCNdtvci6261wt8xTDA', 10);
INSERT INTO public.carbon_cursors VALUES ('blocks-41', 41, 50, 'FuF9Jpj1DX9UYF2Z4hR2u6NaHpU2uKpKcixWCAWKvmZw', '[[51,"DEXtSFXDGeu5WhwK5mVmBZ13SRBhzBeDcjYvLqLTtx8Y"],[52,"5UGhyyDqMUkpDHCb3rEcxDg5sGMrJLFrnGBSGXoGQFem"],[53,"FAWRzREKYYAYm2BhxcN1V52mYEgnqe2q1cyosiUhur1L"]]', '["owner Samp1eDex1111111111111111111111111111111111","program Samp1eDex1111111111111111111111111111111111","slots *","vote transactions"]', 1, 51, 1798320442, 40, 'AszkzDGQnS1mTurcajjro2x9SAucWhw2Y85HuYohFJRN', NULL);
INSERT INTO public.carbon_cursors VALUES ('blocks-1+shard-1-10', NULL, NULL, NULL, '[]', '[]', 2, NULL, 1798320434, NULL, NULL, 10);
INSERT INTO public.carbon_cursors VALUES ('blocks-1+shard-21-30', 21, 30, 'FoB7obzDmr8gw5iiLppGP9Qpp4WLWqWWjmFct7jWBB7P', '[]', '["program Samp1eDex1111111111111111111111111111111111","slots *","vote transactions"]', 1, 50, 1798320435, 20, 'A378N9627dZUFVpBNmown7eGE1V4VAtQwSYZ6UE75dJM', 30);
INSERT INTO public.carbon_format VALUES (1);
INSERT INTO public.carbon_loose_slots VALUES (100);
INSERT INTO public.carbon_loose_slots VALUES (101);
INSERT INTO public.carbon_loose_slots VALUES (103);
INSERT INTO public.carbon_snapshots VALUES ('Samp1eDex1111111111111111111111111111111111', 50);
INSERT INTO public.carbon_tables VALUES ('carbon_undecoded', 'carbon_undecoded', NULL, 4, NULL);
INSERT INTO public.carbon_tables VALUES ('carbon_truncated_logs', 'carbon_truncated_logs', NULL, 4, NULL);
INSERT INTO public.carbon_tables VALUES ('Samp1eDex1111111111111111111111111111111111 instruction createpool', 'sample_dex_ix_create_pool', 'Samp1eDex1111111111111111111111111111111111', 4, NULL);
INSERT INTO public.carbon_tables VALUES ('Samp1eDex1111111111111111111111111111111111 instruction swap', 'sample_dex_ix_swap', 'Samp1eDex1111111111111111111111111111111111', 4, NULL);
INSERT INTO public.carbon_tables VALUES ('Samp1eDex1111111111111111111111111111111111 event trade', 'sample_dex_event_trade', 'Samp1eDex1111111111111111111111111111111111', 4, 'sample_dex_event_trade_once');
INSERT INTO public.carbon_tables VALUES ('carbon_accounts', 'carbon_accounts', NULL, 1, NULL);
INSERT INTO public.carbon_tables VALUES ('carbon_undecoded_accounts', 'carbon_undecoded_accounts', NULL, 1, NULL);
INSERT INTO public.carbon_tables VALUES ('Samp1eDex1111111111111111111111111111111111 account pool', 'sample_dex_account_pool', 'Samp1eDex1111111111111111111111111111111111', 1, NULL);
INSERT INTO public.carbon_undecoded VALUES (1, '4r1nxDNYvYd4EGm25LrKLqbCznY4KzpbtV3i9KSU8k2BvYYuU5YV9JP6NX5LcxP2C2w8WgpjsnHFooRpw42PyrF8', '0', 0, 1, 1750000001, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (2, '4NawQzyRjsBS6Nf433reUevifVqGbDDd1nTyUDKySnUJhfQXUqBGkpHiXK6WW6UnD5NNSUJUPD1kZ46jJy6xzt51', '0', 0, 1, 1750000002, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (3, '3vcn7pp7m2VbJ6PENLmPAk3jkh57d7rmQSPU1UbvcyUJB7A9FBz3ZhHNPLRXw6kKwikUw6SvtiY8kHQuroXSL3DT', '0', 0, 1, 1750000003, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (4, '2Q2uZBhLCeaFjdTKpb9SmQTdYPtT4bzeCLUgx1927AGPngNBBDtxfoahwKupoUadUaX7n83Kq7W4mPiNpEw2hRAm', '0', 0, 1, 1750000004, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (5, '5b5e52pLhNMeEjhxDf7AQQBe1mywBQy4sqBwM9w4JUCduDELq9bmQEsmnFQ9D3AZGm6C5QggrPGnM811hiGiJabu', '0', 0, 1, 1750000005, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (6, 'VANiQiJ1bdXKbpbpmzKcpEij5HopwpTT4GUkdurCnvDPYoyv4Kn6K1rArNL544joF73rnydine4jDCwcUfRTQbv', '0', 0, 1, 1750000006, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (8, '4M6xKrwmoYa8uHrsQKjwjPpnAMsPWkdaw7osHvHJMPL1FXN1vDkaEinmQoqPwtH1ZKr8SKrgSdvwvNbgVXYUNzLF', '0', 0, 1, 1750000008, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (9, '5rsLwHAKkmQ1F5GJsXupWxbJLkoNRHidBjez3B2k7nsbjJwQXWBDABJMmDybZycojC99hvSFDMAvZmJKtE7M1eQw', '0', 0, 1, 1750000009, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (10, '3QUafaziGyVpo4cCpcKaQRBkLZgcDfvxChFJAibKE7DBJMPQUfKmNwisdSevnynakxrHmCyGAjpqLCj8TbxTGtcp', '0', 0, 1, 1750000010, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (11, '5L9MbKJqZJsPs5t26bKaQM7AUmvodoo2ZEbwCCq7BmGxALW6L9b5sCC7Qfu9SVcr1cf3uHWUq9PReqwsQBjecNH7', '0', 0, 1, 1750000011, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (12, '22bYygyWMVjSgJtGuFm4fdk1tUubnjyZnCaiL8QFMvA7oyhQZuqMuBdg1KpgNtWPr6RkSUKesj576Rxf3XAGXziD', '0', 0, 1, 1750000012, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (13, '3YBWPsS95uSiFZyS4AHdEiDrRCs2aJBM9jJBe7t5MAQGrvbKjsF7qaEseqWxKfLmPn8cxkZ3W2c9hC5b76AssMhT', '0', 0, 1, 1750000013, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (22, '3hC52TR2JP8eVqMfCUXeyNAPoNLXu7fK3cEgbX1LXgCeVbCdkoEsNFpZa4ZA3mc3iTJywBoQNcLtBdrULK2Md6XD', '0', 0, 1, 1750000022, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (23, 'rr6mLzsysmapiFpdRkapy9jhA7MSAeMpEkh9Ncp5biRzHm2EZ6misA4bjXwvsWP35Qr2PB9m9JWqUrqV5ZqEDVS', '0', 0, 1, 1750000023, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (24, 'G1dfJ2RQJFHAQT8LMLLyCiPTktexhNGnFT2KNtZRpYWTxGEAkwFAT91N8a8PmroDFJWx6hguuTrsuHwv2iMXc9s', '0', 0, 1, 1750000024, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (25, '4SjXARztQ7odTL16tyqrq8deXiNDh8eMG7UqSWDhF1tGyprrZDqcJ7BLddzywaRGmKzS7Lph9Md69qm3C4Yaiiyn', '0', 0, 1, 1750000025, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (26, '5tom7Ay9QzZXNKL2kJcrErvoc9TAW6tXxNMiruzXEgnSojUjxEFJ8cQDGu1g2K6qXKx1k8RYc4Jmh3q1cLjkgG8w', '0', 0, 1, 1750000026, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (27, '3PSUvzBMTQy9PTRavxmGeWMasCRksLRbzyM1HAY2g9zWsVi4TZn9pPND2fAPYQqHC6UsN2baWjJANDdwVMAmVxY5', '0', 0, 1, 1750000027, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (29, '2XLxfgJ9aN2NA1HARowjt84eMArjzcReDJjNL5Nph41xDBPdPXydJFmYbVcztbBArrwm1XwnowmUzwhmZesn31fb', '0', 0, 1, 1750000029, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (30, 'nrWNGVU2wv42RAk6Ddog8vWi7eHoN448V6Z5TQ3NngtQfmo7F1eZBhTBfPkTakTJpzCTxoAU3dMsbdFnT33PuYr', '0', 0, 1, 1750000030, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (41, '3Pof2FD9oEso8vrgJKgRh4ErvibDqJfkZ4sif8HFnoXFCtQm791cpeKZy8LCYjp5i7LgczFuAXruedmzhgzbZ3fj', '0', 0, 1, 1750000041, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (43, '3GCQqnofvCVvztM1wfA9TKtqDEXTHJcE8PkkvWNidt3XyTusxs2ypefUv6vter44dUdgBQcHe8pxKAXBrtCdzF2y', '0', 0, 1, 1750000043, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (44, 'J5VjFkBA6EQHqxsz9b6pTYSBhpA4s8vHmkQarewbnYYVnaLE2u1CM4CdxhdVyHvoAxXtPd1Yx6p2EbToRRXZPBs', '0', 0, 1, 1750000044, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (45, 'KVrY21SsAhbdt2Rk8QwzyVsUa5R2gH2ufcxhWZ9WrQTawBPFyv9itvE8qC1qqzGmdC4MXERgLa8NiCwon4xsQT1', '0', 0, 1, 1750000045, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (46, '4HxrcdKQHYjxTqGMc2Hdj5esbWVcUC8vwbsZpDceBf4ZH1dnpoa8XdtdwQ7PuXCPP2KHNA4sX64XTDP1o9fVNcC6', '0', 0, 1, 1750000046, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (47, 'MQhGddSvWft3b6HRTiJyzJHjMpyob33j1T3htEusFk6Z9rVLM3GptVPhx86sC7HdS7K74HDBL6EMHEmDHJg8qTF', '0', 0, 1, 1750000047, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (48, 'xVNCSxWA37C3yN4nP7ykuUR13KTHkYagKJMTifbRK28Su5EG8LLKb3pBVRC3GssLcoyBVonmzqzzVfnyEsKTx2Q', '0', 0, 1, 1750000048, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (50, '3jNpm3rrsmQVNroPXEBgbjtQrLJfPE5c6SwLTF7gjBHDSujKkaSZwhB6e6ode77Cwg1zR54Mc1f22yuFiWvACHP3', '0', 0, 1, 1750000050, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (51, '3fMPHAuvU4sBAJAmDSjb3ju3PYzPp613brtDQ1mxrXx9xb92aRikz8mkGKoYsoXnA2aFeSf2rsr5LE6LMuPRt8rH', '0', 0, 1, 1750000051, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (52, '62NApuwRa8QTdmST5cSGRSv7vLUbCwGCXgCCM5uSZQYWmiLaQ8Bi9vkaQhWKQGw3uao4YA8WtfTLTXgcwScZaTUG', '0', 0, 1, 1750000052, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x756e6b6e6f776e21', '[]');
INSERT INTO public.carbon_undecoded VALUES (53, '5wEhgaSYCrhJ63USs6rvWxP88kr7CQA6qVZmhhs2ZZ93N67Hq7V9pYgksvvtCwbHEVX77rkev2VhA2Ck7UnVLbsF', '0', 0, 0, 1750000053, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'undecoded', 'Samp1eDex1111111111111111111111111111111111', NULL, 'unknown_discriminator', NULL, false, '\x', '["5Ba2vn7EcuaYvrhJBtUPZu8BYGFwNKjJwG8xFYskpme4"]');
INSERT INTO public.carbon_undo VALUES ('blocks-41', 52, 0, '[{"params":[{"text":"2fK7rWX3rVFaLu8t1j2CvvqH8AxYdwJesdgxYsVuxsj1"},{"integer":52}],"text":"DELETE FROM \"carbon_accounts\" WHERE pubkey = $1 AND slot = $2"},{"params":[{"text":"2fK7rWX3rVFaLu8t1j2CvvqH8AxYdwJesdgxYsVuxsj1"},{"integer":52}],"text":"DELETE FROM \"sample_dex_account_pool\" WHERE pubkey = $1 AND slot = $2"},{"params":[{"text":"EdqM52SpXCn5c1uozuvuH5o9Tcr41kYeCWz4Ymu6ngbt"},{"text":"sample_dex_account_pool"}],"text":"DELETE FROM \"sample_dex_account_pool\" WHERE pubkey = $1 AND NOT EXISTS (SELECT 1 FROM \"carbon_accounts\" WHERE pubkey = $1 AND table_name = $2)"},{"params":[{"text":"EdqM52SpXCn5c1uozuvuH5o9Tcr41kYeCWz4Ymu6ngbt"},{"text":"exact"},{"integer":1},"null",{"integer":50},{"integer":1}],"text":"INSERT INTO \"sample_dex_account_pool\" (\"pubkey\", \"fit\", \"lamports\", \"raw_data\", \"slot\", \"value\") VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING"},{"params":[{"text":"EdqM52SpXCn5c1uozuvuH5o9Tcr41kYeCWz4Ymu6ngbt"},{"integer":50},{"text":"Samp1eDex1111111111111111111111111111111111"},{"text":"sample_dex_account_pool"}],"text":"INSERT INTO \"carbon_accounts\" (\"pubkey\", \"slot\", \"program\", \"table_name\") VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING"},{"params":[{"text":"EdqM52SpXCn5c1uozuvuH5o9Tcr41kYeCWz4Ymu6ngbt"},{"integer":52}],"text":"DELETE FROM \"carbon_accounts\" WHERE pubkey = $1 AND slot = $2"},{"params":[{"text":"EdqM52SpXCn5c1uozuvuH5o9Tcr41kYeCWz4Ymu6ngbt"},{"integer":52}],"text":"DELETE FROM \"sample_dex_account_pool\" WHERE pubkey = $1 AND slot = $2"}]');
INSERT INTO public.carbon_undo VALUES ('blocks-41', 53, 0, '[{"params":[{"text":"5Ba2vn7EcuaYvrhJBtUPZu8BYGFwNKjJwG8xFYskpme4"},{"text":"sample_dex_account_pool"}],"text":"DELETE FROM \"sample_dex_account_pool\" WHERE pubkey = $1 AND NOT EXISTS (SELECT 1 FROM \"carbon_accounts\" WHERE pubkey = $1 AND table_name = $2)"},{"params":[{"text":"5Ba2vn7EcuaYvrhJBtUPZu8BYGFwNKjJwG8xFYskpme4"},{"text":"exact"},{"integer":1},"null",{"integer":50},{"integer":1}],"text":"INSERT INTO \"sample_dex_account_pool\" (\"pubkey\", \"fit\", \"lamports\", \"raw_data\", \"slot\", \"value\") VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING"},{"params":[{"text":"5Ba2vn7EcuaYvrhJBtUPZu8BYGFwNKjJwG8xFYskpme4"},{"integer":50},{"text":"Samp1eDex1111111111111111111111111111111111"},{"text":"sample_dex_account_pool"}],"text":"INSERT INTO \"carbon_accounts\" (\"pubkey\", \"slot\", \"program\", \"table_name\") VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING"},{"params":[{"text":"5Ba2vn7EcuaYvrhJBtUPZu8BYGFwNKjJwG8xFYskpme4"},{"integer":53}],"text":"DELETE FROM \"carbon_accounts\" WHERE pubkey = $1 AND slot = $2"}]');
INSERT INTO public.sample_dex_account_pool VALUES ('48UTVdfmJax7bRvUZK4PwPYFmRz4PPU4PzJez1e26baD', 50, 1, 'exact', NULL, 1);
INSERT INTO public.sample_dex_account_pool VALUES ('2fK7rWX3rVFaLu8t1j2CvvqH8AxYdwJesdgxYsVuxsj1', 52, 1, 'exact', NULL, 3);
INSERT INTO public.sample_dex_account_pool VALUES ('EdqM52SpXCn5c1uozuvuH5o9Tcr41kYeCWz4Ymu6ngbt', 52, 1, 'exact', NULL, 2);
INSERT INTO public.sample_dex_event_trade VALUES (100, 'ArDE1zXCZW5ZQs3DABVcPnisLCwATXfqkSJtudKsDqAyvhrr3pAABEtwpRxUjAQDBc2Gzwrxn6NxmCTHsjkWnPK', '0', 1, 1, 1750000100, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 'EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH', 1000000, 990000, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (100, 'ArDE1zXCZW5ZQs3DABVcPnisLCwATXfqkSJtudKsDqAyvhrr3pAABEtwpRxUjAQDBc2Gzwrxn6NxmCTHsjkWnPK', '0.0', 0, 1, 1750000100, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 'EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH', 1000000, 990000, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (101, 'a2hRSCCMdxTp9m5SL9C4TFoXusVfQ2gTXn1XrdahVTMi2htDuNnm3D2rccbK1RqA5c262a9N2TBv52FLXtzipMo', '0.0', 1, 0, 1750000101, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 'EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH', 2000000, 1980000, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (101, 'a2hRSCCMdxTp9m5SL9C4TFoXusVfQ2gTXn1XrdahVTMi2htDuNnm3D2rccbK1RqA5c262a9N2TBv52FLXtzipMo', '0.0.0', 0, 0, 1750000101, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 'EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH', 2000000, 1980000, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (101, 'a2hRSCCMdxTp9m5SL9C4TFoXusVfQ2gTXn1XrdahVTMi2htDuNnm3D2rccbK1RqA5c262a9N2TBv52FLXtzipMo', '0.1', 1, 0, 1750000101, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '4GnNh6sqZcEgpqrnxYXECKEV5xQUuZuwvF993nP9U87C', 1980000, 1960200, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (101, 'a2hRSCCMdxTp9m5SL9C4TFoXusVfQ2gTXn1XrdahVTMi2htDuNnm3D2rccbK1RqA5c262a9N2TBv52FLXtzipMo', '0.1.0', 0, 0, 1750000101, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '4GnNh6sqZcEgpqrnxYXECKEV5xQUuZuwvF993nP9U87C', 1980000, 1960200, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (103, '4tk4iSqc59vYS5bYBA32tt33AHUQJs2QpqWVzJf4MqRexHL5SQPArHK4C9q3aRVbePkLfzFHi4dLkjzEarrFHdJR', '0', 1, 0, 1750000103, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 'EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH', 500000, 495000, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (103, '4tk4iSqc59vYS5bYBA32tt33AHUQJs2QpqWVzJf4MqRexHL5SQPArHK4C9q3aRVbePkLfzFHi4dLkjzEarrFHdJR', '0.0', 0, 0, 1750000103, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 'EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH', 500000, 495000, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (103, '4tk4iSqc59vYS5bYBA32tt33AHUQJs2QpqWVzJf4MqRexHL5SQPArHK4C9q3aRVbePkLfzFHi4dLkjzEarrFHdJR', '1', 1, 0, 1750000103, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 'EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH', 500000, 495000, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (103, '4tk4iSqc59vYS5bYBA32tt33AHUQJs2QpqWVzJf4MqRexHL5SQPArHK4C9q3aRVbePkLfzFHi4dLkjzEarrFHdJR', '1.0', 0, 0, 1750000103, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 'EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH', 500000, 495000, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (103, '4SPL8eYK8D82GDWMbKctii2QotQCZzM4fBCHkcCKDzAH1EyDQah7wM2vWnqfF7zkLvjURALYCChQ6gqowoMoGYgr', '0', 1, 1, 1750000103, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '4GnNh6sqZcEgpqrnxYXECKEV5xQUuZuwvF993nP9U87C', 18446744073709551615, 18262276632972456084, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (103, '4SPL8eYK8D82GDWMbKctii2QotQCZzM4fBCHkcCKDzAH1EyDQah7wM2vWnqfF7zkLvjURALYCChQ6gqowoMoGYgr', '0.0', 0, 1, 1750000103, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '4GnNh6sqZcEgpqrnxYXECKEV5xQUuZuwvF993nP9U87C', 18446744073709551615, 18262276632972456084, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (1, '7Sk7zsr41ziXHD38BxqjvbBPooTEDdHesKpFNEq6LizV9uSKBCJTotSnGGQ7E2U9cnhZSKQX8VCLJexxm4wmiLG', '0', 1, 0, 1750000001, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 1, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (1, '7Sk7zsr41ziXHD38BxqjvbBPooTEDdHesKpFNEq6LizV9uSKBCJTotSnGGQ7E2U9cnhZSKQX8VCLJexxm4wmiLG', '0.0', 0, 0, 1750000001, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 1, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (2, '4zxfi9UpsY6kUnQaoXXk89zHq5ANN72ZcaXuWqLZcSyXERorzCvNdeSYHJEkHPk46GctC1iTNShtp314M3sR524A', '0', 1, 0, 1750000002, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 2, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (2, '4zxfi9UpsY6kUnQaoXXk89zHq5ANN72ZcaXuWqLZcSyXERorzCvNdeSYHJEkHPk46GctC1iTNShtp314M3sR524A', '0.0', 0, 0, 1750000002, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 2, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (3, '4wy5sGEGoSpU7QzwBHmVVnegnBMseuMJN1eL6CvSN8Tdd9p3BSFsrhmnPJnWkDXAZAjHfemLS7SpWiMQEuGNipZw', '0', 1, 0, 1750000003, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 3, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (3, '4wy5sGEGoSpU7QzwBHmVVnegnBMseuMJN1eL6CvSN8Tdd9p3BSFsrhmnPJnWkDXAZAjHfemLS7SpWiMQEuGNipZw', '0.0', 0, 0, 1750000003, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 3, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (4, '2R8RQdSDbeeXA3tA8326mZbdg9bMNkDd5KmVmCGkSggVUmGjsSQkk977S8FHWQjVBku17U7hs2KBRA4NTmTRijog', '0', 1, 0, 1750000004, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 4, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (4, '2R8RQdSDbeeXA3tA8326mZbdg9bMNkDd5KmVmCGkSggVUmGjsSQkk977S8FHWQjVBku17U7hs2KBRA4NTmTRijog', '0.0', 0, 0, 1750000004, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 4, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (5, 'XuxvkjXcQMWwi3qh1R9EMH2yyDdaQLQGMhg6xm1D1CAJFE7fbKyidNQdV1R6sTbYrNpYB21nQwCBp8GCdd4q7uw', '0', 1, 0, 1750000005, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 5, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (5, 'XuxvkjXcQMWwi3qh1R9EMH2yyDdaQLQGMhg6xm1D1CAJFE7fbKyidNQdV1R6sTbYrNpYB21nQwCBp8GCdd4q7uw', '0.0', 0, 0, 1750000005, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 5, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (6, '3qqDFmrWuscA56dycELiRb2tqK7rnTT8BGSNeN6TwTNsnagNnS9cCitobJirJvHYEjbGRB9o5XVGXSmCnZxHvWp3', '0', 1, 0, 1750000006, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 6, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (6, '3qqDFmrWuscA56dycELiRb2tqK7rnTT8BGSNeN6TwTNsnagNnS9cCitobJirJvHYEjbGRB9o5XVGXSmCnZxHvWp3', '0.0', 0, 0, 1750000006, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 6, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (8, 'SvrTQjRicex1HtGLudRTGTdw6YHVrG6WAenT6YvTsPQPyFpmMr5nhju8aUpp3WMG7PspVzBwvKeznkoP5FC734x', '0', 1, 0, 1750000008, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 8, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (8, 'SvrTQjRicex1HtGLudRTGTdw6YHVrG6WAenT6YvTsPQPyFpmMr5nhju8aUpp3WMG7PspVzBwvKeznkoP5FC734x', '0.0', 0, 0, 1750000008, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 8, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (9, '3gMjancQHsTmY3NN8xWeaa43yEgjXCKnqFYfvzqLGsFssH2Macp7H4ZDUnywaotJUCv4ttxmzVbUPrNB47wMAPfR', '0', 1, 0, 1750000009, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 9, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (9, '3gMjancQHsTmY3NN8xWeaa43yEgjXCKnqFYfvzqLGsFssH2Macp7H4ZDUnywaotJUCv4ttxmzVbUPrNB47wMAPfR', '0.0', 0, 0, 1750000009, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 9, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (10, '2cEoa125uohJfqsMK9LHRtsDrDgyStmf3tgtUQfvEgC22TQeJ673khcXaMvDrJJ2xAucPLvGT7MDSYitLL6QopyS', '0', 1, 0, 1750000010, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 10, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (10, '2cEoa125uohJfqsMK9LHRtsDrDgyStmf3tgtUQfvEgC22TQeJ673khcXaMvDrJJ2xAucPLvGT7MDSYitLL6QopyS', '0.0', 0, 0, 1750000010, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 10, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (11, '5ARSnx4GEcng1rehXcfpiJ95UXZdY61ZcZF4E7APNDhRevvwSfUwdoaqFBCxGqU26xhdGVHajXNXFE3jqwM6w5Yc', '0', 1, 0, 1750000011, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 11, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (11, '5ARSnx4GEcng1rehXcfpiJ95UXZdY61ZcZF4E7APNDhRevvwSfUwdoaqFBCxGqU26xhdGVHajXNXFE3jqwM6w5Yc', '0.0', 0, 0, 1750000011, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 11, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (12, '55sJspREtQ5biaVtfpFU9Y3ZxH8oquWd4RjcQBUWn52tomq93bJcT8y6m4DJUAxNU3jrVKrWZ3NV71tKU9qcmBsp', '0', 1, 0, 1750000012, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 12, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (12, '55sJspREtQ5biaVtfpFU9Y3ZxH8oquWd4RjcQBUWn52tomq93bJcT8y6m4DJUAxNU3jrVKrWZ3NV71tKU9qcmBsp', '0.0', 0, 0, 1750000012, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 12, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (13, '5E7RY5dtAn6CodKWBqHL9ohYN1BamiDHUqfV6bySRFry6NXqojro6BGGfYa18QN3rr5L4giccic9JPF7ChWL9Kbu', '0', 1, 0, 1750000013, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 13, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (13, '5E7RY5dtAn6CodKWBqHL9ohYN1BamiDHUqfV6bySRFry6NXqojro6BGGfYa18QN3rr5L4giccic9JPF7ChWL9Kbu', '0.0', 0, 0, 1750000013, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 13, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (22, '4EHkWCx1Ybmg9U6mY8ngXQUDdbGAroqxcbAjt5pXs5eqQWPnZ3hY3W4AEUVn8xpkrHkif2msfaeZWNYQmLXBje3H', '0', 1, 0, 1750000022, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 22, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (22, '4EHkWCx1Ybmg9U6mY8ngXQUDdbGAroqxcbAjt5pXs5eqQWPnZ3hY3W4AEUVn8xpkrHkif2msfaeZWNYQmLXBje3H', '0.0', 0, 0, 1750000022, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 22, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (23, '4Pq9bn3QRxG7smF2KEZBvmvxsEUMVkBUrZ54pRVdiQLHe8obTYGjcHzc8FftNayhRTMRrKecwbYC9k2GJcMfr5Uk', '0', 1, 0, 1750000023, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 23, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (23, '4Pq9bn3QRxG7smF2KEZBvmvxsEUMVkBUrZ54pRVdiQLHe8obTYGjcHzc8FftNayhRTMRrKecwbYC9k2GJcMfr5Uk', '0.0', 0, 0, 1750000023, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 23, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (24, '2qxXyhZVVB4BjBESn47HED3gnrMpKb8MyUAqTkdmRkC9GTXTjuLvLvBTxJKFPcQU5c21F2hdizsypjkNA7Lvdp1y', '0', 1, 0, 1750000024, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 24, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (24, '2qxXyhZVVB4BjBESn47HED3gnrMpKb8MyUAqTkdmRkC9GTXTjuLvLvBTxJKFPcQU5c21F2hdizsypjkNA7Lvdp1y', '0.0', 0, 0, 1750000024, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 24, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (25, 'hpVcAme9sKsYmR6cNzgZmnnpKBTmUJWdU4yZ84Di4xSnaqBhcqeaTMZbGB18G3ERMe6L5Sj3Hafff3zpvj9VxFB', '0', 1, 0, 1750000025, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 25, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (25, 'hpVcAme9sKsYmR6cNzgZmnnpKBTmUJWdU4yZ84Di4xSnaqBhcqeaTMZbGB18G3ERMe6L5Sj3Hafff3zpvj9VxFB', '0.0', 0, 0, 1750000025, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 25, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (26, '4oNcMVUHmhbvPBmf8MhSpVgi18nvrzYcRNBqpftEciArFKwj2c5iG5EP3E4FQcHskvSLaeg2gbT3WVEM5XJsH3Zs', '0', 1, 0, 1750000026, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 26, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (26, '4oNcMVUHmhbvPBmf8MhSpVgi18nvrzYcRNBqpftEciArFKwj2c5iG5EP3E4FQcHskvSLaeg2gbT3WVEM5XJsH3Zs', '0.0', 0, 0, 1750000026, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 26, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (27, '3mUViTbfM4xL9BYtd2or6s8vyn4bsb3TEJgz9a1AjCEpb5kNwhTjqLkyLYkH8dcb65zBC6mZ918obGwwMLGaetrU', '0', 1, 0, 1750000027, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 27, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (27, '3mUViTbfM4xL9BYtd2or6s8vyn4bsb3TEJgz9a1AjCEpb5kNwhTjqLkyLYkH8dcb65zBC6mZ918obGwwMLGaetrU', '0.0', 0, 0, 1750000027, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 27, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (29, '3CRYnR1beVhZ24ZmS85GBHFhYzd3daJmUL5EEtFh1iWJBTsH8R5jphfrbguxcmL5swueWA39YpUTa4P9uJ36vmJg', '0', 1, 0, 1750000029, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 29, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (29, '3CRYnR1beVhZ24ZmS85GBHFhYzd3daJmUL5EEtFh1iWJBTsH8R5jphfrbguxcmL5swueWA39YpUTa4P9uJ36vmJg', '0.0', 0, 0, 1750000029, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 29, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (30, '3dVcEnbW3r2SFAEp2JoZ1Da3nSQmezjcv59n3fEoBBMMLCJ7z966YZa6mSPTHGieQsRfC2MRHxt5P9okyfUYvJVa', '0', 1, 0, 1750000030, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 30, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (30, '3dVcEnbW3r2SFAEp2JoZ1Da3nSQmezjcv59n3fEoBBMMLCJ7z966YZa6mSPTHGieQsRfC2MRHxt5P9okyfUYvJVa', '0.0', 0, 0, 1750000030, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 30, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (41, 'fjek2K3kfF2Lu8h32CKthDUXW6qdNzGbA8H1QCaufCGiiPgJAuEeL7JEzvHzr9LaiPSVjwQYwZawkTADBsVbJ3c', '0', 1, 0, 1750000041, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 41, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (41, 'fjek2K3kfF2Lu8h32CKthDUXW6qdNzGbA8H1QCaufCGiiPgJAuEeL7JEzvHzr9LaiPSVjwQYwZawkTADBsVbJ3c', '0.0', 0, 0, 1750000041, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 41, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (43, 's4iYbaqA7HxB9xtNQQMQhhWNavH6vFYL31m59dK5Ji7kZBx9sGfUpJUS4JsZ3qayf3SYiHzZeCCXgEvcBbLNmx8', '0', 1, 0, 1750000043, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 43, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (43, 's4iYbaqA7HxB9xtNQQMQhhWNavH6vFYL31m59dK5Ji7kZBx9sGfUpJUS4JsZ3qayf3SYiHzZeCCXgEvcBbLNmx8', '0.0', 0, 0, 1750000043, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 43, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (44, 'BNt8uN1xgJLu3xkGXjbqmXJ2vJXM7Ha8qH4NBuY7RJsAgxueCfKetLZbWuppsG5M1fKZfMTZdEdmCFAq92rqFcZ', '0', 1, 0, 1750000044, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 44, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (44, 'BNt8uN1xgJLu3xkGXjbqmXJ2vJXM7Ha8qH4NBuY7RJsAgxueCfKetLZbWuppsG5M1fKZfMTZdEdmCFAq92rqFcZ', '0.0', 0, 0, 1750000044, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 44, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (45, '5ScXkDLWaVx3preg3yjxnEaX1SmVqfVsNbmSGD789M4tpWXmFTKVrqAxXg8FUViqifnxGBPWt4adsJ8cuRvDnZoV', '0', 1, 0, 1750000045, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 45, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (45, '5ScXkDLWaVx3preg3yjxnEaX1SmVqfVsNbmSGD789M4tpWXmFTKVrqAxXg8FUViqifnxGBPWt4adsJ8cuRvDnZoV', '0.0', 0, 0, 1750000045, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 45, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (46, '5bUW2MDg1Bsuh1Hf8mTkb5e4FbfVnGTiNwTE6we2tEBj4MGpSCDQoifFXBJwBzFe3KY1oPEgwXs17opJyKUEdZEw', '0', 1, 0, 1750000046, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 46, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (46, '5bUW2MDg1Bsuh1Hf8mTkb5e4FbfVnGTiNwTE6we2tEBj4MGpSCDQoifFXBJwBzFe3KY1oPEgwXs17opJyKUEdZEw', '0.0', 0, 0, 1750000046, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 46, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (47, '45RHTUU8eV7XQSvEtcFARV8Fzt49z3rtpk14RHYnqNRsFB4ZEHzKEvmHo3onDyYBYXs3wRmU7jEhhQc9v2fkgeUt', '0', 1, 0, 1750000047, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 47, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (47, '45RHTUU8eV7XQSvEtcFARV8Fzt49z3rtpk14RHYnqNRsFB4ZEHzKEvmHo3onDyYBYXs3wRmU7jEhhQc9v2fkgeUt', '0.0', 0, 0, 1750000047, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 47, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (48, '3m8CRdXsvPXiXYyW8vSuRENG3HHRUs4NMv768WDSuZEYfnCoMLe8STFun7RLcUJnKiQPZfX7F9vZkogCyqRMu7g4', '0', 1, 0, 1750000048, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 48, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (48, '3m8CRdXsvPXiXYyW8vSuRENG3HHRUs4NMv768WDSuZEYfnCoMLe8STFun7RLcUJnKiQPZfX7F9vZkogCyqRMu7g4', '0.0', 0, 0, 1750000048, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 48, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (50, '59fQSZJJALHQXhWaCqGMJkcfoGgf8PsavK5bv86ZQDBasFFetzNFLC9VPUVYe6CBYm5aaa5h4QNtptmGCvetowf2', '0', 1, 0, 1750000050, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 50, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (50, '59fQSZJJALHQXhWaCqGMJkcfoGgf8PsavK5bv86ZQDBasFFetzNFLC9VPUVYe6CBYm5aaa5h4QNtptmGCvetowf2', '0.0', 0, 0, 1750000050, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 50, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (51, '3UN1j2hMbaXenUan6k5niodvTpJa8ej48rLjUBhFWYKUkv7GFxjyGut1sJMiL4pY7seMfPe43Sb7xgKaDeucdZSf', '0', 1, 0, 1750000051, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 51, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (51, '3UN1j2hMbaXenUan6k5niodvTpJa8ej48rLjUBhFWYKUkv7GFxjyGut1sJMiL4pY7seMfPe43Sb7xgKaDeucdZSf', '0.0', 0, 0, 1750000051, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 51, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (52, '3GagpJcc56yVN8VECGXN5dYC7zAv3xYV2nKNiWBgWmPZnzvbw3QqWZ2U5T4vpDKYrNihJh28oDYv4dMcHx3h22Nz', '0', 1, 0, 1750000052, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 52, 0, 'log', true, NULL);
INSERT INTO public.sample_dex_event_trade VALUES (52, '3GagpJcc56yVN8VECGXN5dYC7zAv3xYV2nKNiWBgWmPZnzvbw3QqWZ2U5T4vpDKYrNihJh28oDYv4dMcHx3h22Nz', '0.0', 0, 0, 1750000052, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 52, 0, 'cpi', false, NULL);
INSERT INTO public.sample_dex_ix_create_pool VALUES (100, '2AwiSRXR3FywL237NMFmzPCry6D54iZ3PPxaTcWu7shdTrgcBt8d5G5NY31KkV6qHpGwMVLpR7kDUfnCMbWJYefD', '0', 0, 0, 1750000100, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 'SOL-USDC', 'EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_create_pool VALUES (100, '2AwiSRXR3FywL237NMFmzPCry6D54iZ3PPxaTcWu7shdTrgcBt8d5G5NY31KkV6qHpGwMVLpR7kDUfnCMbWJYefD', '1', 0, 0, 1750000100, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 'BONK-USDC', '4GnNh6sqZcEgpqrnxYXECKEV5xQUuZuwvF993nP9U87C', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (100, 'ArDE1zXCZW5ZQs3DABVcPnisLCwATXfqkSJtudKsDqAyvhrr3pAABEtwpRxUjAQDBc2Gzwrxn6NxmCTHsjkWnPK', '0', 0, 1, 1750000100, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'short', 1000000, 990000, NULL, 'EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', '\x737761705f5f5f5f40420f0000000000301b0f0000000000', '["EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH", "AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U"]');
INSERT INTO public.sample_dex_ix_swap VALUES (101, 'a2hRSCCMdxTp9m5SL9C4TFoXusVfQ2gTXn1XrdahVTMi2htDuNnm3D2rccbK1RqA5c262a9N2TBv52FLXtzipMo', '0.0', 0, 0, 1750000101, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 2000000, 1980000, 5, 'EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (101, 'a2hRSCCMdxTp9m5SL9C4TFoXusVfQ2gTXn1XrdahVTMi2htDuNnm3D2rccbK1RqA5c262a9N2TBv52FLXtzipMo', '0.1', 0, 0, 1750000101, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 1980000, 1960200, 30, '4GnNh6sqZcEgpqrnxYXECKEV5xQUuZuwvF993nP9U87C', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (103, '4tk4iSqc59vYS5bYBA32tt33AHUQJs2QpqWVzJf4MqRexHL5SQPArHK4C9q3aRVbePkLfzFHi4dLkjzEarrFHdJR', '0', 0, 0, 1750000103, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 500000, 495000, 5, 'EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (103, '4tk4iSqc59vYS5bYBA32tt33AHUQJs2QpqWVzJf4MqRexHL5SQPArHK4C9q3aRVbePkLfzFHi4dLkjzEarrFHdJR', '1', 0, 0, 1750000103, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 500000, 495000, 5, 'EYRrC1wzWm6Aqv2YnNtVMAxqzRVXwgkNUVZdv9HgN6yH', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (103, '4SPL8eYK8D82GDWMbKctii2QotQCZzM4fBCHkcCKDzAH1EyDQah7wM2vWnqfF7zkLvjURALYCChQ6gqowoMoGYgr', '0', 0, 1, 1750000103, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 18446744073709551615, 18262276632972456084, 30, '4GnNh6sqZcEgpqrnxYXECKEV5xQUuZuwvF993nP9U87C', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (1, '7Sk7zsr41ziXHD38BxqjvbBPooTEDdHesKpFNEq6LizV9uSKBCJTotSnGGQ7E2U9cnhZSKQX8VCLJexxm4wmiLG', '0', 0, 0, 1750000001, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 1, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (2, '4zxfi9UpsY6kUnQaoXXk89zHq5ANN72ZcaXuWqLZcSyXERorzCvNdeSYHJEkHPk46GctC1iTNShtp314M3sR524A', '0', 0, 0, 1750000002, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 2, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (3, '4wy5sGEGoSpU7QzwBHmVVnegnBMseuMJN1eL6CvSN8Tdd9p3BSFsrhmnPJnWkDXAZAjHfemLS7SpWiMQEuGNipZw', '0', 0, 0, 1750000003, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 3, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (4, '2R8RQdSDbeeXA3tA8326mZbdg9bMNkDd5KmVmCGkSggVUmGjsSQkk977S8FHWQjVBku17U7hs2KBRA4NTmTRijog', '0', 0, 0, 1750000004, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 4, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (5, 'XuxvkjXcQMWwi3qh1R9EMH2yyDdaQLQGMhg6xm1D1CAJFE7fbKyidNQdV1R6sTbYrNpYB21nQwCBp8GCdd4q7uw', '0', 0, 0, 1750000005, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 5, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (6, '3qqDFmrWuscA56dycELiRb2tqK7rnTT8BGSNeN6TwTNsnagNnS9cCitobJirJvHYEjbGRB9o5XVGXSmCnZxHvWp3', '0', 0, 0, 1750000006, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 6, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (8, 'SvrTQjRicex1HtGLudRTGTdw6YHVrG6WAenT6YvTsPQPyFpmMr5nhju8aUpp3WMG7PspVzBwvKeznkoP5FC734x', '0', 0, 0, 1750000008, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 8, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (9, '3gMjancQHsTmY3NN8xWeaa43yEgjXCKnqFYfvzqLGsFssH2Macp7H4ZDUnywaotJUCv4ttxmzVbUPrNB47wMAPfR', '0', 0, 0, 1750000009, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 9, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (10, '2cEoa125uohJfqsMK9LHRtsDrDgyStmf3tgtUQfvEgC22TQeJ673khcXaMvDrJJ2xAucPLvGT7MDSYitLL6QopyS', '0', 0, 0, 1750000010, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 10, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (11, '5ARSnx4GEcng1rehXcfpiJ95UXZdY61ZcZF4E7APNDhRevvwSfUwdoaqFBCxGqU26xhdGVHajXNXFE3jqwM6w5Yc', '0', 0, 0, 1750000011, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 11, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (12, '55sJspREtQ5biaVtfpFU9Y3ZxH8oquWd4RjcQBUWn52tomq93bJcT8y6m4DJUAxNU3jrVKrWZ3NV71tKU9qcmBsp', '0', 0, 0, 1750000012, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 12, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (13, '5E7RY5dtAn6CodKWBqHL9ohYN1BamiDHUqfV6bySRFry6NXqojro6BGGfYa18QN3rr5L4giccic9JPF7ChWL9Kbu', '0', 0, 0, 1750000013, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 13, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (22, '4EHkWCx1Ybmg9U6mY8ngXQUDdbGAroqxcbAjt5pXs5eqQWPnZ3hY3W4AEUVn8xpkrHkif2msfaeZWNYQmLXBje3H', '0', 0, 0, 1750000022, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 22, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (23, '4Pq9bn3QRxG7smF2KEZBvmvxsEUMVkBUrZ54pRVdiQLHe8obTYGjcHzc8FftNayhRTMRrKecwbYC9k2GJcMfr5Uk', '0', 0, 0, 1750000023, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 23, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (24, '2qxXyhZVVB4BjBESn47HED3gnrMpKb8MyUAqTkdmRkC9GTXTjuLvLvBTxJKFPcQU5c21F2hdizsypjkNA7Lvdp1y', '0', 0, 0, 1750000024, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 24, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (25, 'hpVcAme9sKsYmR6cNzgZmnnpKBTmUJWdU4yZ84Di4xSnaqBhcqeaTMZbGB18G3ERMe6L5Sj3Hafff3zpvj9VxFB', '0', 0, 0, 1750000025, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 25, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (26, '4oNcMVUHmhbvPBmf8MhSpVgi18nvrzYcRNBqpftEciArFKwj2c5iG5EP3E4FQcHskvSLaeg2gbT3WVEM5XJsH3Zs', '0', 0, 0, 1750000026, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 26, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (27, '3mUViTbfM4xL9BYtd2or6s8vyn4bsb3TEJgz9a1AjCEpb5kNwhTjqLkyLYkH8dcb65zBC6mZ918obGwwMLGaetrU', '0', 0, 0, 1750000027, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 27, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (29, '3CRYnR1beVhZ24ZmS85GBHFhYzd3daJmUL5EEtFh1iWJBTsH8R5jphfrbguxcmL5swueWA39YpUTa4P9uJ36vmJg', '0', 0, 0, 1750000029, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 29, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (30, '3dVcEnbW3r2SFAEp2JoZ1Da3nSQmezjcv59n3fEoBBMMLCJ7z966YZa6mSPTHGieQsRfC2MRHxt5P9okyfUYvJVa', '0', 0, 0, 1750000030, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 30, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (41, 'fjek2K3kfF2Lu8h32CKthDUXW6qdNzGbA8H1QCaufCGiiPgJAuEeL7JEzvHzr9LaiPSVjwQYwZawkTADBsVbJ3c', '0', 0, 0, 1750000041, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 41, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (43, 's4iYbaqA7HxB9xtNQQMQhhWNavH6vFYL31m59dK5Ji7kZBx9sGfUpJUS4JsZ3qayf3SYiHzZeCCXgEvcBbLNmx8', '0', 0, 0, 1750000043, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 43, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (44, 'BNt8uN1xgJLu3xkGXjbqmXJ2vJXM7Ha8qH4NBuY7RJsAgxueCfKetLZbWuppsG5M1fKZfMTZdEdmCFAq92rqFcZ', '0', 0, 0, 1750000044, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 44, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (45, '5ScXkDLWaVx3preg3yjxnEaX1SmVqfVsNbmSGD789M4tpWXmFTKVrqAxXg8FUViqifnxGBPWt4adsJ8cuRvDnZoV', '0', 0, 0, 1750000045, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 45, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (46, '5bUW2MDg1Bsuh1Hf8mTkb5e4FbfVnGTiNwTE6we2tEBj4MGpSCDQoifFXBJwBzFe3KY1oPEgwXs17opJyKUEdZEw', '0', 0, 0, 1750000046, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 46, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (47, '45RHTUU8eV7XQSvEtcFARV8Fzt49z3rtpk14RHYnqNRsFB4ZEHzKEvmHo3onDyYBYXs3wRmU7jEhhQc9v2fkgeUt', '0', 0, 0, 1750000047, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 47, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (48, '3m8CRdXsvPXiXYyW8vSuRENG3HHRUs4NMv768WDSuZEYfnCoMLe8STFun7RLcUJnKiQPZfX7F9vZkogCyqRMu7g4', '0', 0, 0, 1750000048, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 48, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (50, '59fQSZJJALHQXhWaCqGMJkcfoGgf8PsavK5bv86ZQDBasFFetzNFLC9VPUVYe6CBYm5aaa5h4QNtptmGCvetowf2', '0', 0, 0, 1750000050, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 50, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (51, '3UN1j2hMbaXenUan6k5niodvTpJa8ej48rLjUBhFWYKUkv7GFxjyGut1sJMiL4pY7seMfPe43Sb7xgKaDeucdZSf', '0', 0, 0, 1750000051, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 51, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
INSERT INTO public.sample_dex_ix_swap VALUES (52, '3GagpJcc56yVN8VECGXN5dYC7zAv3xYV2nKNiWBgWmPZnzvbw3QqWZ2U5T4vpDKYrNihJh28oDYv4dMcHx3h22Nz', '0', 0, 0, 1750000052, 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', false, 'exact', 52, 0, 1, '3gLESRnfLgzAqu6PwGhBwsiBsnQ7BAtyWHhZ5zNcDPMF', 'AWxggjuZRmWULwxwPeM6ZZxRtdDdekVq22mFRx2QbW7U', '[]', NULL, NULL);
ALTER TABLE ONLY public.carbon_accounts
    ADD CONSTRAINT carbon_accounts_pkey PRIMARY KEY (pubkey);
ALTER TABLE ONLY public.carbon_columns
    ADD CONSTRAINT carbon_columns_pkey PRIMARY KEY (table_name, identity);
ALTER TABLE ONLY public.carbon_commits
    ADD CONSTRAINT carbon_commits_pkey PRIMARY KEY (writer);
ALTER TABLE ONLY public.carbon_cursors
    ADD CONSTRAINT carbon_cursors_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.carbon_loose_slots
    ADD CONSTRAINT carbon_loose_slots_pkey PRIMARY KEY (slot);
ALTER TABLE ONLY public.carbon_snapshots
    ADD CONSTRAINT carbon_snapshots_pkey PRIMARY KEY (program);
ALTER TABLE ONLY public.carbon_tables
    ADD CONSTRAINT carbon_tables_name_key UNIQUE (name);
ALTER TABLE ONLY public.carbon_tables
    ADD CONSTRAINT carbon_tables_pkey PRIMARY KEY (identity);
ALTER TABLE ONLY public.carbon_truncated_logs
    ADD CONSTRAINT carbon_truncated_logs_pkey PRIMARY KEY (slot, signature, path, ordinal);
ALTER TABLE ONLY public.carbon_undecoded_accounts
    ADD CONSTRAINT carbon_undecoded_accounts_pkey PRIMARY KEY (pubkey);
ALTER TABLE ONLY public.carbon_undecoded
    ADD CONSTRAINT carbon_undecoded_pkey PRIMARY KEY (slot, signature, path, ordinal);
ALTER TABLE ONLY public.carbon_undo
    ADD CONSTRAINT carbon_undo_pkey PRIMARY KEY (cursor, slot, "position");
ALTER TABLE ONLY public.sample_dex_account_pool
    ADD CONSTRAINT sample_dex_account_pool_pkey PRIMARY KEY (pubkey);
ALTER TABLE ONLY public.sample_dex_event_trade
    ADD CONSTRAINT sample_dex_event_trade_pkey PRIMARY KEY (slot, signature, path, ordinal);
ALTER TABLE ONLY public.sample_dex_ix_create_pool
    ADD CONSTRAINT sample_dex_ix_create_pool_pkey PRIMARY KEY (slot, signature, path, ordinal);
ALTER TABLE ONLY public.sample_dex_ix_swap
    ADD CONSTRAINT sample_dex_ix_swap_pkey PRIMARY KEY (slot, signature, path, ordinal);
CREATE INDEX carbon_index_5e0084c6a67dcbbf ON public.sample_dex_ix_swap USING btree (pool);
